"""Compares groups among people who are alike, with Mantel and Haenszel's weights and test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special, stats

from trustmo.core.arrays import Floats, Ints, divide
from trustmo.core.groups import Groups
from trustmo.fairness.disparities import Compared, compare, family_size
from trustmo.fairness.samples import Rates
from trustmo.fairness.standard import Standard, judge
from trustmo.results.fairness import StratumDisparity

# Where a larger share of either group has no match, the rest cannot speak for the group.
_MOST_UNMATCHED = 0.2
# From this skewness on, the normal curve is too thin in the tail that an adjusted test reads.
_SKEWED = 0.1


@dataclass(frozen=True)
class Stratified:
    """`rates[group, set]`, for sets of alike people. `named` is the user's reference group.

    `rows[group, stratum]` counts the people in wider strata, to see whether the groups overlap.
    `repeats` is the number of strata of which the same question is asked.
    """

    metric: str
    groups: Groups
    rates: Rates
    rows: Ints
    higher_is_better: bool
    named: int | None
    repeats: int = 1

    def within(
        self, strata: Sequence[str], stratum_of_set: Ints, standard: Standard
    ) -> Iterator[StratumDisparity]:
        """Gaps that point opposite ways cancel in the pooled figure, and show here."""
        shared = np.flatnonzero((self.rows > 0).sum(axis=0) > 1).tolist()
        for k in shared:
            own = replace(
                self,
                rates=self.rates[:, stratum_of_set == k],
                rows=self.rows[:, [k]],
                repeats=len(shared),
            )
            one_set = own.rates.value.shape[1] == 1
            for row in own._plain(standard) if one_set else own.pooled(standard):
                if not np.isnan(row.value):
                    yield row.model_copy(update={"stratum": strata[k]})

    def pooled(self, standard: Standard) -> list[StratumDisparity]:
        """Each group against the named reference, or else the best treated.

        A small group can come top by luck, so the one most surely well treated is tried too.
        """
        reference, surest = self._best() if self.named is None else (self.named, self.named)
        found = self._against(reference, standard)
        if surest != reference:
            for group, row in self._against(surest, standard).items():
                worse = (row.difference < 0) == self.higher_is_better
                hidden = group in found and found[group].status != "fail"
                if hidden and worse and row.status == "fail":
                    found[group] = row
        return list(found.values())

    def _plain(self, standard: Standard) -> list[StratumDisparity]:
        labels = self.groups.labels
        subject = Compared(
            self.groups.name,
            self.metric,
            None,
            labels,
            self.rates[:, 0],
            ["no rows"] * len(labels),
            self.higher_is_better,
            self.repeats,
        )
        return [StratumDisparity(**dict(row)) for row in compare(subject, standard, self.named)]

    def _against(self, reference: int, standard: Standard) -> dict[int, StratumDisparity]:
        value, size = np.nan_to_num(self.rates.value), np.nan_to_num(self.rates.size)
        others = np.delete(np.arange(len(value)), reference)
        met = others[(size[others] * size[reference]).any(axis=1)]
        p, n, q, m = value[met], size[met], value[[reference]], size[[reference]]
        weight = np.nan_to_num(divide(n * m, n + m))
        a, b = _standardised(p, n, weight), _standardised(q, m, weight)
        # Two groups that never meet the reference can still have been picked from.
        rivals = max(int(size.any(axis=1).sum()) - 1, 1)
        family = self.repeats * family_size(rivals, self.named is None)
        verdicts = judge(a, b, family, standard, _cochran_mantel_haenszel(p, n, q, m))
        found = {
            group: verdict
            | {"value": own, "reference_value": other}
            | {"n": int(self.rows[group].sum()), "reference_n": int(self.rows[reference].sum())}
            | self._overlap(group, reference, verdict["status"])
            for group, verdict, own, other in zip(
                met.tolist(), verdicts, a.value, b.value, strict=True
            )
        }
        apart = {"note": "no rows that are alike in both groups"}
        return {
            group: StratumDisparity(
                attribute=self.groups.name,
                metric=self.metric,
                group=self.groups.labels[group],
                reference=self.groups.labels[reference],
                **found.get(group, apart),
            )
            for group in others.tolist()
        }

    def _overlap(self, group: int, reference: int, status: str) -> dict[str, Any]:
        rows = self.rows[[group, reference]]
        alone = rows[:, ~rows.all(axis=0)].sum(axis=1)
        if (alone / rows.sum(axis=1)).max() <= _MOST_UNMATCHED:
            return {}
        note = f"leaves out {alone.sum():,} rows with no match in the other group"
        found: dict[str, Any] = {"unmatched": True, "note": note}
        if status in ("pass", "inconclusive"):
            found |= {"status": "inconclusive", "cause": "unmatched", "rows_needed": np.nan}
        return found

    def _best(self) -> tuple[int, int]:
        """The groups that are treated furthest, and most surely, above what their sets predict."""
        value, size = np.nan_to_num(self.rates.value), np.nan_to_num(self.rates.size)
        common = np.nan_to_num(divide((value * size).sum(axis=0), size.sum(axis=0)))
        surplus = ((value - common) * size).sum(axis=1) * (1 if self.higher_is_better else -1)
        rows = size.sum(axis=1)

        def first(scale: Floats) -> int:
            merit = np.round(np.nan_to_num(divide(surplus, scale), nan=-1e9), 9)
            return int(np.lexsort((-rows, -merit))[0])

        return first(size @ common), first(np.sqrt(rows))


def _cochran_mantel_haenszel(p: Floats, n: Floats, q: Floats, m: Floats) -> tuple[Floats, Floats]:
    """P-values and Z statistics, from each group's rates and sizes and the reference's."""
    rows = n + m
    weight, common = (np.nan_to_num(divide(top, rows)) for top in (n * m, p * n + q * m))
    variance = weight * common * (1 - common) * divide(rows, np.maximum(rows - 1, 1e-9))
    excess, spread = (weight * (p - q)).sum(axis=1), np.sqrt(variance.sum(axis=1))
    corrected = np.nan_to_num(divide(np.maximum(np.abs(excess) - 0.5, 0), spread))
    tail = special.ndtr(-corrected)
    # The hypergeometric third cumulant. A small group with a rare outcome has a long tail.
    third = variance * (1 - 2 * common) * (m - n) / np.maximum(rows - 2, 1)
    skew = np.nan_to_num(divide(third.sum(axis=1), spread**3)) * np.sign(excess)
    if (skewed := skew > _SKEWED).any():
        longer = stats.pearson3.sf(corrected[skewed], skew[skewed])
        tail[skewed] = np.maximum(tail[skewed], longer)
    return np.minimum(2 * tail, 1), np.where(spread > 0, divide(excess, spread), 0)


def _standardised(value: Floats, size: Floats, weight: Floats) -> Rates:
    """A group's rate under the sets' shared weights, at Kish's size, which errs on the wide side."""
    total = weight.sum(axis=1)
    effective = total**2 / np.nan_to_num(divide(weight**2, size)).sum(axis=1)
    rate = np.clip((weight * value).sum(axis=1) / total, 0, 1)
    return Rates(rate, effective, effective.astype(np.int64))
