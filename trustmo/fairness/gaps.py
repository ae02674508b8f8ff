"""Gaps over all pairs of groups, as differences and as ratios."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from trustmo.core.arrays import Floats, divide
from trustmo.core.text import listing
from trustmo.fairness.disparities import MetricByGroup
from trustmo.measures.criteria import PAIRWISE
from trustmo.results.groups import Summary
from trustmo.stats.intervals import Intervals, difference, intervals_of, ratio, total
from trustmo.stats.samples import Sample

_BLOCK = 128
_NO_RATIO = "no ratio: the values are all 0, or some are negative"


class PairGaps(NamedTuple):
    """Each is a value, its low end and its high end. A ratio is the smaller over the larger."""

    largest_difference: Floats
    mean_difference: Floats
    lowest_ratio: Floats
    mean_ratio: Floats


def pair_gaps(samples: Sequence[Sample], alpha: float) -> PairGaps:
    """The gaps in the sum of `samples`, over the groups that have all of them.

    Intervals hold for all pairs at once, so they hold for whichever pair is widest.
    """
    defined = ~np.isnan(np.sum([sample.value for sample in samples], axis=0))
    count = int(defined.sum())
    n_pairs = count * (count - 1) // 2
    if not n_pairs:
        return PairGaps(*np.full((4, 3), np.nan))
    sums = total([intervals_of(sample[defined], alpha / n_pairs) for sample in samples])
    largest, mean_gap, lowest, mean_ratio = np.zeros(3), np.zeros(3), np.ones(3), np.zeros(3)
    for a, b in _pairs(sums):
        gap, (share, least, most) = difference(a, b), ratio(b, a)
        gaps = np.array([gap.value, np.maximum(gap.low, 0), np.maximum(gap.high, -gap.low)])
        shares = np.array([share, np.minimum(least, divide(1, most)), np.minimum(most, 1)])
        # Two values of 0 are equal, though nothing bounds their ratio.
        shares = np.where(np.isnan(shares), [[1], [0], [1]], shares)
        largest = np.maximum(largest, gaps.max(axis=1))
        lowest = np.minimum(lowest, shares.min(axis=1))
        mean_gap += gaps.sum(axis=1) / n_pairs
        mean_ratio += shares.sum(axis=1) / n_pairs
    return PairGaps(largest, mean_gap, lowest, mean_ratio)


def _pairs(groups: Intervals) -> Iterator[tuple[Intervals, Intervals]]:
    """Every pair once, with the larger value first."""
    order = np.argsort(-groups.value)
    for start in range(0, len(order) - 1, _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(order)))
        i, j = np.nonzero(rows[:, None] < np.arange(len(order)))
        first, second = order[rows[i]], order[j]
        yield groups.mapped(itemgetter(first)), groups.mapped(itemgetter(second))


def largest_gaps(name: str, subjects: Sequence[MetricByGroup], alpha: float) -> list[Summary]:
    """The largest difference and the lowest ratio, on whichever of the metrics is worst."""
    share = alpha / len(subjects) / subjects[0].repeats
    each = np.array([pair_gaps([subject.sample], share) for subject in subjects])
    values = [subject.sample.value for subject in subjects]
    if not all(np.fmin.reduce(own) >= 0 and np.fmax.reduce(own) > 0 for own in values):
        each[:, 2] = np.nan
    gaps, ratios = each[:, 0].max(axis=0), each[:, 2].min(axis=0)
    ratio_note = _NO_RATIO if np.isnan(ratios[0]) and not np.isnan(gaps[0]) else ""
    return [
        _summary(f"{name}_difference", subjects, gaps),
        _summary(f"{name}_ratio", subjects, ratios, ratio_note),
    ]


def pairwise_measures(subjects: Mapping[str, MetricByGroup], alpha: float) -> Iterator[Summary]:
    """The sixteen measures of Zhang et al.

    Each rises with every pair's gap, so the pairs' simultaneous intervals bound it.
    """

    @cache
    def gaps(term: tuple[str, ...], n_terms: int) -> PairGaps:
        return pair_gaps([subjects[name].sample for name in term], alpha / n_terms)

    for measure in PAIRWISE:
        ends = np.zeros(3)
        for term in measure.terms:
            found = gaps(term, len(measure.terms))
            if measure.form == "difference":
                ends += (found.mean_difference + found.largest_difference) / 2
            else:
                ends += 1 - (found.mean_ratio + found.lowest_ratio)[[0, 2, 1]] / 2
        used = [subjects[name] for name in measure.rates]
        yield _summary(measure.name, used, np.clip(ends / len(used), 0, 1))


def _summary(
    metric: str, subjects: Sequence[MetricByGroup], ends: Floats, note: str = ""
) -> Summary:
    """The record of a figure over the groups, with a note on those that it leaves out."""
    value, low, high = ends.tolist()
    left_out = "; ".join(dict.fromkeys(filter(None, map(_left_out, subjects))))
    if np.isnan(value):
        note = note or left_out or "fewer than two groups have rows"
    else:
        note = left_out and f"leaves out some groups: {left_out}"
    first = subjects[0]
    return Summary(
        attribute=first.attribute,
        metric=metric,
        label=first.label,
        value=value,
        low=low,
        high=high,
        note=note,
    )


def _left_out(subject: MetricByGroup) -> str:
    by_reason: dict[str, list[object]] = {}
    for group in np.flatnonzero(np.isnan(subject.sample.value)).tolist():
        by_reason.setdefault(subject.reasons[group], []).append(subject.groups[group])
    return "; ".join(
        f"{listing(groups, 4)} {'has' if len(groups) == 1 else 'have'} {reason}"
        for reason, groups in by_reason.items()
    )
