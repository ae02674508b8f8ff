"""The largest gap between any two groups, as a difference and as a ratio."""

from collections.abc import Iterator, Sequence

import numpy as np

from trustmo.core.text import listing
from trustmo.fairness.contrasts import Bounded, bounded, difference, ratio
from trustmo.fairness.disparities import Compared
from trustmo.results.fairness import Summary
from trustmo.results.metrics import Criterion

_BLOCK = 256


def largest_gaps(criterion: Criterion, subjects: Sequence[Compared], alpha: float) -> list[Summary]:
    """Intervals hold for all pairs at once, so they hold for whichever pair is widest."""
    first = subjects[0]
    note = "; ".join(filter(None, map(_left_out, subjects)))
    gaps = ratios = np.full(3, np.nan)
    if all(np.count_nonzero(~np.isnan(subject.sample.value)) > 1 for subject in subjects):
        share = alpha / len(subjects) / first.repeats
        each = np.array([_widest(subject, share) for subject in subjects])
        gaps, ratios = each[:, 0].max(axis=0), each[:, 1].min(axis=0)
        note = note and f"leaves out some groups: {note}"
    else:
        note = note or "fewer than two groups have rows"
    no_ratio = "no ratio: the values are all 0, or some are negative"
    notes = (note, no_ratio if np.isnan(ratios[0]) and not np.isnan(gaps[0]) else note)
    return [
        Summary(
            attribute=first.attribute,
            metric=f"{criterion.name}_{form}",
            label=first.label,
            value=value,
            low=low,
            high=high,
            note=text,
        )
        for form, (value, low, high), text in zip(
            ("difference", "ratio"), (gaps, ratios), notes, strict=True
        )
    ]


def _widest(subject: Compared, alpha: float) -> tuple[list[float], list[float]]:
    sample = subject.sample[~np.isnan(subject.sample.value)]
    count = len(sample.value)
    groups = bounded(sample, alpha / (count * (count - 1) / 2))
    gaps, ratios = np.zeros(3), np.ones(3)
    for a, b in _ordered_pairs(groups):
        gaps = np.maximum(gaps, [np.max(end) for end in difference(a, b)])
        ratios = np.fmin(ratios, [np.fmin.reduce(end) for end in ratio(a, b)])
    if sample.value.max() <= 0 or sample.value.min() < 0:
        ratios[:] = np.nan
    return gaps.tolist(), ratios.tolist()


def _ordered_pairs(groups: Bounded) -> Iterator[tuple[Bounded, Bounded]]:
    count = len(groups.value)
    for start in range(0, count, _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, count))
        i, j = np.nonzero(rows[:, None] != np.arange(count))
        yield Bounded(*(end[rows[i]] for end in groups)), Bounded(*(end[j] for end in groups))


def _left_out(subject: Compared) -> str:
    by_reason: dict[str, list[object]] = {}
    for group in np.flatnonzero(np.isnan(subject.sample.value)).tolist():
        by_reason.setdefault(subject.reasons[group], []).append(subject.groups[group])
    return "; ".join(
        f"{listing(groups, 4)} {'has' if len(groups) == 1 else 'have'} {reason}"
        for reason, groups in by_reason.items()
    )
