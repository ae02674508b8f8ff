"""A metric's estimates for several groups, with their intervals and pairwise tests."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from scipy import special, stats
from statsmodels.stats.proportion import proportion_confint

from trustmo.core.arrays import Floats, Ints, divide

# Below this expected count the Z test is too eager in the far tails that Holm's method reads.
SMALL_EXPECTED_COUNT = 30
# A count whose expectation is under 30 passes this with a probability below 1e-90.
_FISHER_SUPPORT = 200


@dataclass(frozen=True)
class Sample:
    """One entry for each group. `size` is the effective number of rows, `n` the real one."""

    value: Floats
    size: Floats
    n: Ints

    def __getitem__(self, index: Any) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[index] for f in fields(self)})

    def grown(self, factor: Floats) -> Self:
        """The same estimates as if from more rows."""
        return replace(self, size=self.size * factor)

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def p_value(self, other: Self, *, exact: bool = True) -> Floats:
        """The two-sided test of no difference, entry by entry."""
        raise NotImplementedError


@dataclass(frozen=True)
class Rates(Sample):
    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        """Wilson's score interval."""
        value, size = np.broadcast_arrays(self.value, self.size)
        with np.errstate(invalid="ignore", divide="ignore"):
            low, high = proportion_confint(value * size, size, alpha, method="wilson")
        return np.where(value == 0, 0.0, low), np.where(value == 1, 1.0, high)

    def p_value(self, other: Self, *, exact: bool = True) -> Floats:
        """Fisher's exact test for small counts, and the pooled Z test otherwise."""
        total = self.size + other.size
        pooled = (self.value * self.size + other.value * other.size) / total
        spread = np.sqrt(np.abs(pooled * (1 - pooled)) * (1 / self.size + 1 / other.size))
        small = (
            np.minimum(self.size, other.size) * np.minimum(pooled, 1 - pooled)
            < SMALL_EXPECTED_COUNT
        )
        # Yates's correction stands in for Fisher's test where that is not run.
        gap = np.abs(self.value - other.value) - small * (1 / self.size + 1 / other.size) / 2
        p = 2 * special.ndtr(-np.nan_to_num(divide(np.maximum(gap, 0), spread)))
        if exact and small.any():
            p[small] = fisher_exact(*self[small]._counts(), *other[small]._counts())
        return p

    def _counts(self) -> tuple[Floats, Floats]:
        size = np.maximum(np.round(self.size), 1)
        return np.round(self.value * size), size


def fisher_exact(hits_a: Floats, size_a: Floats, hits_b: Floats, size_b: Floats) -> Floats:
    """Two-sided p-values for many tables with a small expected count.

    SciPy's `fisher_exact` gives the same values, but takes a millisecond for each table.
    """
    total, hits = size_a + size_b, hits_a + hits_b
    size = np.minimum(size_a, size_b)
    seen = np.where(size_a <= size_b, hits_a, hits_b)
    seen = np.where(hits <= total / 2, seen, size - seen)
    rare = np.minimum(hits, total - hits)
    support = np.arange(min(_FISHER_SUPPORT, np.minimum(size, rare).max()) + 1)[:, None]
    log_chance = stats.hypergeom.logpmf(support, total, rare, size)
    log_seen = stats.hypergeom.logpmf(seen, total, rare, size)
    as_extreme = np.exp(log_chance).sum(axis=0, where=log_chance <= log_seen + 1e-7)
    return np.clip(as_extreme, np.exp(log_seen), 1)
