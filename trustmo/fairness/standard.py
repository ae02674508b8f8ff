"""The verdict on pairs of groups: beyond the limit and not by chance, within it, or neither."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from trustmo.core.arrays import Bools, Floats
from trustmo.fairness.contrasts import Bounded, bounded, difference, ratio
from trustmo.fairness.means import Means
from trustmo.fairness.samples import Sample
from trustmo.results.evidence import Status
from trustmo.results.metrics import Scale, spread_limit

# A ratio of exactly the limit is within it, whatever rounding did to it.
_ROUNDING = 1e-12
_GROWTH = 1.15 ** np.arange(1, 67)[:, None]
_NO_RATIO = {
    "errors": "no ratio: neither group has an error",
    "excess": "no ratio: neither is above 0.5",
}


@dataclass(frozen=True)
class Standard:
    """What a family of gaps is held to.

    `share` is the family's part of the error rate `alpha`. It makes a failure harder and leaves a
    pass alone, since a criterion passes only if all its gaps do. `n_rows` is the audit's size.
    """

    limit: float
    alpha: float
    n_rows: int
    share: float = 1.0
    scale: Scale = "ratio"


@dataclass(frozen=True)
class _Contrast:
    """Two samples compared. `judged` is the ratio on the standard's scale."""

    difference: Bounded
    ratio: Bounded
    judged: Bounded
    standardized: Bounded | None

    @classmethod
    def of(cls, a: Sample, b: Sample, alpha: float, scale: Scale) -> "_Contrast":
        pair = bounded(a, alpha), bounded(b, alpha)
        gaps = difference(*pair)
        judged = ratios = ratio(*pair)
        standardized = None
        if scale == "errors":
            judged = ratio(*(side.mapped(lambda end: 1 - end, falling=True) for side in pair))
        elif scale == "excess":
            judged = ratio(*(side.mapped(lambda end: np.maximum(end - 0.5, 0)) for side in pair))
        elif scale == "spread" and isinstance(a, Means) and isinstance(b, Means):
            spread = a.pooled_spread(b)
            standardized = gaps.mapped(lambda end: end / spread)
        return cls(gaps, ratios, judged, standardized)

    @property
    def defined(self) -> Bools:
        return ~np.isnan((self.standardized or self.judged).value)

    def beyond(self, limit: float) -> Bools:
        """Whatever the unknown outcomes may be."""
        found = (self.judged.most < limit - _ROUNDING) | (self.judged.least > 1 / limit + _ROUNDING)
        if self.standardized:
            return found | (np.abs(self.standardized.value) > spread_limit(limit))
        return found

    def within(self, limit: float) -> Bools:
        found = (self.judged.low >= limit) & (self.judged.high <= 1 / limit)
        if self.standardized:
            reach = np.maximum(-self.standardized.low, self.standardized.high)
            return (found | np.isnan(self.judged.value)) & (reach <= spread_limit(limit))
        return found


def holm(p_values: Floats, family: int) -> Floats:
    """Holm's adjustment within a family whose untested members count as p = 1."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * (family - np.arange(len(order))))
    return np.minimum(adjusted, 1)


def judge(
    a: Sample,
    b: Sample,
    family: int,
    standard: Standard,
    test: tuple[Floats, Floats] | None = None,
) -> Iterator[dict[str, Any]]:
    """The figures and the verdict for each pair, as fields of a `Disparity`.

    `test` holds p-values and Z statistics to use in place of the samples' own.
    """
    alpha, scale = standard.alpha / family, standard.scale
    contrast = _Contrast.of(a, b, alpha, scale)
    p_values, z = test or (a.p_value(b), a.z(b))
    adjusted = np.minimum(holm(p_values, family) / standard.share, 1)
    fails = contrast.beyond(standard.limit) & (adjusted < standard.alpha)
    passes, defined = contrast.within(standard.limit), contrast.defined
    needed = _rows_needed(a, b, standard, alpha, ~fails & ~passes & defined)
    columns = _ends("difference", contrast.difference) | _ends("ratio", contrast.ratio)
    columns |= {"p_value": adjusted, "p_unadjusted": p_values, "z": z, "rows_needed": needed}
    if scale in _NO_RATIO:
        columns |= _ends("judged_ratio", contrast.judged)
    if contrast.standardized:
        columns["standardized_difference"] = contrast.standardized.value
    for i, values in enumerate(np.column_stack(list(columns.values())).tolist()):
        status: Status = "fail" if fails[i] else "pass" if passes[i] else "inconclusive"
        note = ""
        if not defined[i]:
            zeros = a.value[i] == b.value[i] == 0
            plain = "no ratio: both values are 0" if zeros else "no ratio: below 0"
            status, note = "undefined", _NO_RATIO.get(scale, plain)
        elif status == "inconclusive" and np.isnan(needed[i]):
            note = "so near the limit that no practical number of rows would settle it"
        yield dict(zip(columns, values, strict=True), status=status, note=note)


def _rows_needed(a: Sample, b: Sample, standard: Standard, alpha: float, open_: Bools) -> Floats:
    """The audit size at which these same values would pass or fail, to two digits."""
    needed = np.full(len(open_), np.nan)
    if open_.any():
        a, b = a[open_].grown(_GROWTH), b[open_].grown(_GROWTH)
        contrast = _Contrast.of(a, b, alpha, standard.scale)
        significant = a.p_value(b, exact=False) < alpha * standard.share
        settled = contrast.within(standard.limit) | (contrast.beyond(standard.limit) & significant)
        rows = standard.n_rows * _GROWTH[settled.argmax(axis=0), 0]
        step = np.maximum(10 ** (np.floor(np.log10(rows)) - 1), 1)
        needed[open_] = np.where(settled.any(axis=0), np.ceil(rows / step) * step, np.nan)
    return needed


def _ends(name: str, estimates: Bounded) -> dict[str, Floats]:
    return {name: estimates.value, f"{name}_low": estimates.low, f"{name}_high": estimates.high}
