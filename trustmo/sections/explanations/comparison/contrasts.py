"""Tests whether scores differ between methods, and between sensitive groups."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy import stats

from trustmo.core.arrays import Floats, Ints, defined_mean, divide
from trustmo.core.groups import Groups
from trustmo.results.choosing import GroupScore, PairedTest
from trustmo.results.explanations import MethodScore
from trustmo.results.record import Estimate
from trustmo.sections.explanations.comparison.scores import bounded_mean, mean_interval
from trustmo.stats.corrections import holm

TESTED = ("faithfulness", "sensitivity", "effective_features", "deletion")
# Two routes to one explanation differ in their last digits, however steadily.
_ROUNDING = 1e-9


def paired_tests(scores: Sequence[MethodScore]) -> tuple[PairedTest, ...]:
    pairs = list(combinations([s for s in scores if s.means["complexity"].defined], 2))
    found = []
    for quality in TESTED:
        differences = [_differences(first, second, quality) for first, second in pairs]
        p_values = _adjusted([_paired_p(paired) for paired in differences])
        for (first, second), paired, p_value in zip(pairs, differences, p_values, strict=True):
            value, low, high = mean_interval(paired)
            note = "" if len(paired) else "no row has both scores"
            found.append(
                PairedTest(
                    quality=quality,
                    first=first.method,
                    second=second.method,
                    n=len(paired),
                    difference=Estimate(value=value, low=low, high=high, note=note),
                    p_value=p_value,
                )
            )
    return tuple(found)


def group_scores(
    scores: Sequence[MethodScore], attributes: Sequence[Groups], rows: Sequence[int]
) -> Iterator[GroupScore]:
    """Intersections are left out: the explained rows are too few for them."""
    real = [s for s in scores if s.method != "random" and s.means["complexity"].defined]
    for groups in attributes:
        if len(groups.parts) == 1:
            for quality in TESTED:
                yield from _by_group(real, groups, groups.codes[list(rows)], quality)


def _by_group(
    scores: Sequence[MethodScore], groups: Groups, codes: Ints, quality: str
) -> Iterator[GroupScore]:
    labels = list(groups.labels)
    if (codes == len(groups.labels)).any():
        labels.append(groups.unknown_label)
    cells = []
    for score in scores:
        values = np.array(score.by_row[quality])
        known = ~np.isnan(values)
        for code, label in enumerate(labels):
            inside = codes == code
            cells.append((score.method, label, values[known & inside], values[known & ~inside]))
    p_values = _adjusted([_welch_p(own, rest) for *_, own, rest in cells])
    for (method, label, own, rest), p_value in zip(cells, p_values, strict=True):
        yield GroupScore(
            attribute=groups.name,
            group=label,
            method=method,
            quality=quality,
            n=len(own),
            value=bounded_mean(quality, own) if len(own) else Estimate(note="no row was scored"),
            difference=float(defined_mean(own) - defined_mean(rest)),
            p_value=p_value,
        )


def _differences(first: MethodScore, second: MethodScore, quality: str) -> Floats:
    one, other = np.array(first.by_row[quality]), np.array(second.by_row[quality])
    differences = np.where(np.isclose(one, other, rtol=_ROUNDING, atol=0), 0, one - other)
    return differences[~np.isnan(differences)]


def _paired_p(differences: Floats) -> float:
    if len(differences) < 2:
        return np.nan
    statistic = divide(
        abs(differences.mean()), stats.sem(differences) if np.ptp(differences) else 0
    )
    return float(2 * stats.t.sf(np.nan_to_num(statistic), len(differences) - 1))


def _welch_p(own: Floats, rest: Floats) -> float:
    if min(len(own), len(rest)) < 2:
        return np.nan
    if np.allclose(np.append(own, rest), own[0], rtol=_ROUNDING, atol=0):
        return 1.0
    summaries = [
        part for side in (own, rest) for part in (side.mean(), side.std(ddof=1), len(side))
    ]
    return float(stats.ttest_ind_from_stats(*summaries, equal_var=False).pvalue)


def _adjusted(p_values: Sequence[float]) -> Floats:
    values = np.array(p_values, dtype=float)
    tested = ~np.isnan(values)
    values[tested] = holm(values[tested], int(tested.sum()))
    return values
