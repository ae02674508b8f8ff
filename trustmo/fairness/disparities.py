"""Compares each group with a reference group and gives a verdict against the limit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.core.labels import Label
from trustmo.fairness.contrasts import Bounded, bounded, difference, ratio
from trustmo.fairness.samples import Sample
from trustmo.results.fairness import Disparity, Status

# A ratio of exactly the limit is within it, whatever rounding did to it.
_ROUNDING = 1e-12
_GROWTH = 1.15 ** np.arange(1, 67)[:, None]


@dataclass(frozen=True)
class Standard:
    """What a gap is held to. `n_rows` is the audit's size, to say what would settle a doubt."""

    limit: float
    alpha: float
    n_rows: int

    def beyond(self, ratios: Floats) -> Bools:
        return (ratios < self.limit - _ROUNDING) | (ratios > 1 / self.limit + _ROUNDING)

    def fails(self, ratios: Bounded, p_values: Floats) -> Bools:
        return self.beyond(ratios.value) & (p_values < self.alpha)

    def passes(self, ratios: Bounded) -> Bools:
        return (ratios.low >= self.limit) & (ratios.high <= 1 / self.limit)


@dataclass(frozen=True)
class Compared:
    """One metric over one attribute's groups. `reasons` say why a group has no value.

    `repeats` is the number of classes or strata for which the same question is asked.
    """

    attribute: str
    metric: str
    label: Label | None
    groups: Sequence[Label]
    sample: Sample
    reasons: Sequence[str]
    higher_is_better: bool
    repeats: int = 1


def holm(p_values: Floats, family: int) -> Floats:
    """Holm's adjustment within a family whose untested members count as p = 1."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * (family - np.arange(len(order))))
    return np.minimum(adjusted, 1)


def family_size(n_others: int, picked: bool) -> int:
    """A reference that was picked from the data could have been any group, so every pair counts."""
    return n_others * (n_others + 1) // 2 if picked else n_others


def compare(subject: Compared, standard: Standard, named: int | None = None) -> list[Disparity]:
    """One record for each group but the reference, which is `named` or the best treated."""
    defined = np.flatnonzero(~np.isnan(subject.sample.value))
    reference = named if named is not None or not len(defined) else _best(subject, defined)
    others = defined[defined != reference]
    found: dict[int, Disparity] = {}
    if reference is not None and reference in defined and len(others):
        found = _against(subject, standard, others, reference, picked=named is None)
    return [
        found.get(group) or _undefined(subject, group, reference)
        for group in range(len(subject.groups))
        if group != reference or len(subject.groups) == 1
    ]


def _best(subject: Compared, among: Ints, values: Floats | None = None) -> int:
    values = (subject.sample.value if values is None else values)[among]
    merit = np.round(values if subject.higher_is_better else -values, 12)
    return int(among[np.lexsort((-subject.sample.size[among], -merit))[0]])


def _against(
    subject: Compared, standard: Standard, others: Ints, reference: int, picked: bool
) -> dict[int, Disparity]:
    sample = subject.sample
    family = subject.repeats * family_size(len(others), picked)
    alpha = standard.alpha / family
    groups, references = others, np.full(len(others), reference)
    if picked:
        # A tiny group can top the list by luck and hide a clear gap between large ones. So the
        # group that is most surely well treated is tried as a second reference.
        bound = sample.interval(alpha)[0 if subject.higher_is_better else 1]
        surest = _best(subject, np.append(others, reference), bound)
        if surest != reference:
            sign = 1 if subject.higher_is_better else -1
            worse = others[sign * sample.value[others] < sign * sample.value[surest]]
            groups = np.append(groups, worse)
            references = np.append(references, np.full(len(worse), surest))

    a, b = sample[groups], sample[references]
    found: dict[int, Disparity] = {}
    for i, verdict in enumerate(judge(a, b, a.p_value(b), family, standard)):
        group = int(groups[i])
        if group in found and (found[group].status == "fail" or verdict["status"] != "fail"):
            continue
        if references[i] != reference:
            best = subject.groups[reference]
            verdict["note"] = f"{best} is best treated, but too small to show this gap"
        found[group] = Disparity(**_identity(subject, group, int(references[i])), **verdict)
    return found


def judge(
    a: Sample, b: Sample, p_values: Floats, family: int, standard: Standard
) -> Iterator[dict[str, Any]]:
    """The figures and the verdict for each pair, as fields of a `Disparity`."""
    alpha = standard.alpha / family
    pair = bounded(a, alpha), bounded(b, alpha)
    gaps, ratios = difference(*pair), ratio(*pair)
    adjusted = holm(p_values, family)
    fails, passes = standard.fails(ratios, adjusted), standard.passes(ratios)
    needed = _rows_needed(a, b, standard, alpha, ~fails & ~passes & ~np.isnan(ratios.value))
    for i in range(len(adjusted)):
        status: Status = "fail" if fails[i] else "pass" if passes[i] else "inconclusive"
        note = ""
        if np.isnan(ratios.value[i]):
            status = "undefined"
            zeros = a.value[i] == b.value[i] == 0
            note = "no ratio: both values are 0" if zeros else "no ratio: below 0"
        elif status == "inconclusive" and np.isnan(needed[i]):
            note = "so near the limit that no practical number of rows would settle it"
        yield (
            _ends("difference", gaps, i)
            | _ends("ratio", ratios, i)
            | {
                "p_value": adjusted[i],
                "status": status,
                "rows_needed": needed[i],
                "note": note,
            }
        )


def _rows_needed(a: Sample, b: Sample, standard: Standard, alpha: float, open_: Bools) -> Floats:
    """The audit size at which these same values would pass or fail, to two digits."""
    needed = np.full(len(open_), np.nan)
    if open_.any():
        a, b = a[open_].grown(_GROWTH), b[open_].grown(_GROWTH)
        ratios = ratio(bounded(a, alpha), bounded(b, alpha))
        significant = a.p_value(b, exact=False) < alpha
        settled = standard.passes(ratios) | (standard.beyond(ratios.value) & significant)
        rows = standard.n_rows * _GROWTH[settled.argmax(axis=0), 0]
        step = np.maximum(10 ** (np.floor(np.log10(rows)) - 1), 1)
        needed[open_] = np.where(settled.any(axis=0), np.ceil(rows / step) * step, np.nan)
    return needed


def _undefined(subject: Compared, group: int, reference: int | None) -> Disparity:
    if np.isnan(subject.sample.value[group]):
        note = subject.reasons[group]
    elif reference is not None and reference != group:
        note = f"the reference group has {subject.reasons[reference]}"
    else:
        note = "no other group to compare with"
    return Disparity(**_identity(subject, group, reference), note=note)


def _identity(subject: Compared, group: int, reference: int | None) -> dict[str, Any]:
    return {
        "attribute": subject.attribute,
        "metric": subject.metric,
        "label": subject.label,
        "group": subject.groups[group],
        "value": subject.sample.value[group],
        "reference": None if reference is None else subject.groups[reference],
        "reference_value": np.nan if reference is None else subject.sample.value[reference],
    }


def _ends(name: str, estimates: Bounded, i: int) -> dict[str, Any]:
    value, low, high = estimates
    return {name: value[i], f"{name}_low": low[i], f"{name}_high": high[i]}
