"""Compares groups among people who are alike: within each stratum, and pooled over strata."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from trustmo.core.arrays import Floats, divide
from trustmo.core.groups import Groups
from trustmo.fairness.disparities import Compared, Standard, compare, family_size, judge
from trustmo.fairness.samples import Rates
from trustmo.results.fairness import StratumDisparity

# Where a larger share of either group has no match, the rest cannot speak for the group.
_MOST_UNMATCHED = 0.2


@dataclass(frozen=True)
class Stratified:
    """`rates[group, stratum]`. `named` is the reference group, if the user chose one."""

    metric: str
    groups: Groups
    rates: Rates
    higher_is_better: bool
    named: int | None

    def within(self, strata: Sequence[str], standard: Standard) -> Iterator[StratumDisparity]:
        """Gaps that point opposite ways cancel in the pooled figure, and show here."""
        shared = np.flatnonzero((~np.isnan(self.rates.value)).sum(axis=0) > 1).tolist()
        labels = self.groups.labels
        for k in shared:
            sample, reasons = self.rates[:, k], ["no rows"] * len(labels)
            subject = Compared(
                self.groups.name,
                self.metric,
                None,
                labels,
                sample,
                reasons,
                self.higher_is_better,
                len(shared),
            )
            for row in compare(subject, standard, self.named):
                if row.value == row.value:
                    yield StratumDisparity(**dict(row), stratum=strata[k])

    def pooled(self, standard: Standard) -> list[StratumDisparity]:
        """Each group against the named reference, or else the best treated.

        A small group can come top by luck, so the one most surely well treated is tried too.
        """
        reference, surest = self._best() if self.named is None else (self.named, self.named)
        found = self._against(reference, standard)
        for group, row in self._against(surest, standard).items() if surest != reference else ():
            worse = (row.difference < 0) == self.higher_is_better
            hidden = group in found and found[group].status != "fail"
            if hidden and worse and row.status == "fail":
                found[group] = row
        return list(found.values())

    def _against(self, reference: int, standard: Standard) -> dict[int, StratumDisparity]:
        """Mantel and Haenszel's ratio and difference, and the Cochran–Mantel–Haenszel test."""
        value, size = np.nan_to_num(self.rates.value), np.nan_to_num(self.rates.size)
        others = np.delete(np.arange(len(value)), reference)
        p, n, q, m = value[others], size[others], value[[reference]], size[[reference]]
        weight = np.nan_to_num(divide(n * m, n + m))
        met = weight.any(axis=1)
        p, n, weight = p[met], n[met], weight[met]
        a, b = _standardised(p, n, weight), _standardised(q, m, weight)
        common = np.nan_to_num(divide(p * n + q * m, n + m))
        variance = weight * common * (1 - common) * divide(n + m, np.maximum(n + m - 1, 1e-9))
        excess = np.maximum(np.abs((weight * (p - q)).sum(axis=1)) - 0.5, 0)
        p_values = 2 * special.ndtr(-np.nan_to_num(divide(excess, np.sqrt(variance.sum(axis=1)))))
        family = max(family_size(int(met.sum()), self.named is None), 1)
        found = {
            group: verdict | {"value": a.value[i], "reference_value": b.value[i]}
            for i, (group, verdict) in enumerate(
                zip(others[met].tolist(), judge(a, b, p_values, family, standard), strict=True)
            )
        }
        for group, shared in zip(found, weight > 0, strict=True):
            rows = self.rates.n[[group, reference]]
            unmatched = rows[:, ~shared].sum(axis=1) / rows.sum(axis=1)
            if unmatched.max() > _MOST_UNMATCHED:
                status = found[group]["status"].replace("pass", "inconclusive")
                note = (
                    f"leaves out {rows[:, ~shared].sum():,} rows with no match in the other group"
                )
                found[group] |= {"status": status, "note": note}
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

    def _best(self) -> tuple[int, int]:
        """The groups that are treated furthest, and most surely, above what their strata predict."""
        value, size = np.nan_to_num(self.rates.value), np.nan_to_num(self.rates.size)
        common = np.nan_to_num(divide((value * size).sum(axis=0), size.sum(axis=0)))
        surplus = ((value - common) * size).sum(axis=1) * (1 if self.higher_is_better else -1)
        rows, expected = size.sum(axis=1), size @ common
        best, surest = (
            int(
                np.lexsort((-rows, -np.round(np.nan_to_num(divide(surplus, scale), nan=-1e9), 9)))[
                    0
                ]
            )
            for scale in (expected, np.sqrt(rows))
        )
        return best, surest


def _standardised(value: Floats, size: Floats, weight: Floats) -> Rates:
    """A group's rate under the strata's shared weights, at Kish's size, which errs on the wide side."""
    total = weight.sum(axis=1)
    effective = total**2 / np.nan_to_num(divide(weight**2, size)).sum(axis=1)
    rate = np.clip((weight * value).sum(axis=1) / total, 0, 1)
    return Rates(rate, effective, effective.astype(np.int64))
