"""Error and unfairness of a whole population at once. An undefined value is NaN."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from trustmo.core.arrays import Bools, Floats, defined_mean, divide
from trustmo.ensemble.fair.panel import Panel
from trustmo.measures.criteria import FOR_CLASSES, PAIRWISE, PairwiseMeasure
from trustmo.measures.metrics import METRICS

# The rates whose largest gap each criterion asks to be small, as in an audit's summary.
LARGEST_GAPS = {
    criterion.name: criterion.metrics
    for criterion in FOR_CLASSES
    if criterion.name != "conditional_parity"
    and criterion.family != "Probabilities"
    and all(METRICS[name].above for name in criterion.metrics)
}


def rate(counts: Floats, name: str) -> Floats:
    """From `[..., true class, decision]`."""
    (tn, fp), (fn, tp) = np.moveaxis(counts, (-2, -1), (0, 1))
    cells = {"tp": tp, "fp": fp, "fn": fn, "tn": tn, "right": tp + tn, "wrong": fp + fn}
    cells |= {"selected": tp + fp, "rows": tp + fp + fn + tn}
    metric = METRICS[name]
    return divide(*(sum(cells[cell] for cell in side) for side in (metric.above, metric.below)))


def skill(counts: Floats) -> Floats:
    """Youden's index, which is 0 for any classifier that ignores its input."""
    pooled = counts.sum(axis=1)
    return np.nan_to_num(rate(pooled, "true_positive_rate") - rate(pooled, "false_positive_rate"))


def _largest_gap(metrics: Sequence[str], groups: Floats) -> Floats:
    gaps = []
    for rates in (rate(groups, name) for name in metrics):
        gap = np.fmax.reduce(rates, axis=1) - np.fmin.reduce(rates, axis=1)
        gaps.append(np.where((~np.isnan(rates)).sum(axis=1) > 1, gap, np.nan))
    return np.max(gaps, axis=0)


def _pairwise(measure: PairwiseMeasure, groups: Floats) -> Floats:
    first, second = np.triu_indices(groups.shape[1], 1)
    total = np.zeros(len(groups))
    for term in measure.terms:
        rates = np.sum([rate(groups, name) for name in term], axis=0)
        one, other = rates[:, first], rates[:, second]
        gaps = np.abs(one - other)
        if measure.form == "ratio":
            gaps = np.where(gaps == 0, 0, divide(gaps, np.maximum(one, other)))
        total += (defined_mean(gaps, axis=1) + np.fmax.reduce(gaps, axis=1)) / 2
    return total / sum(map(len, measure.terms))


# Each takes `[member, group, true class, decision]`.
OF_GROUPS: dict[str, Callable[[Floats], Floats]] = {
    **{name: partial(_largest_gap, metrics) for name, metrics in LARGEST_GAPS.items()},
    **{measure.name: partial(_pairwise, measure) for measure in PAIRWISE},
}
OF_ALL: dict[str, Callable[[Floats], Floats]] = {
    "error": partial(rate, name="error_rate"),
    "selection_rate": partial(rate, name="selection_rate"),
    "class_recall": lambda pooled: np.minimum(
        rate(pooled, "true_positive_rate"), rate(pooled, "true_negative_rate")
    ),
}
MAXIMISED = ("class_recall",)


# The rates behind each gap.
RATES = LARGEST_GAPS | {m.name: tuple(name for term in m.terms for name in term) for m in PAIRWISE}
_OF_ONE_CLASS = {"true_positive_rate": 1, "false_negative_rate": 1, "false_positive_rate": 0}


def needs_outcomes(name: str) -> bool:
    return name != "selection_rate" and RATES.get(name) != ("selection_rate",)


def of_counts(
    name: str, counts: Floats, partitions: Iterable[Bools], wanted: bool, *, strict: bool = True
) -> Floats:
    """A gap is that of the attribute, or intersection, on which it is worst.

    If `strict`, it is undefined where some group lacks the true class that it needs. Selection
    rates are compared on the favourable class, which the positive one is if `wanted`.
    """
    if not wanted and not needs_outcomes(name):
        counts = counts[..., ::-1]
    if name in OF_ALL:
        return OF_ALL[name](counts.sum(axis=1))
    flat, found = counts.reshape(*counts.shape[:2], 4), []
    needed = [_OF_ONE_CLASS[each] for each in RATES[name] if strict and each in _OF_ONE_CLASS]
    for inside in partitions:
        groups = (inside @ flat).reshape(len(counts), -1, 2, 2)
        lacking = (groups.sum(axis=-1)[..., needed] == 0).any(axis=(1, 2))
        found.append(np.where(lacking, np.nan, OF_GROUPS[name](groups)))
    return np.max(found, axis=0)


def cross_entropy(chances: Floats, panel: Panel) -> Floats:
    return -np.log(np.maximum(np.where(panel.truth, chances, 1 - chances), 1e-7)).mean(axis=1)


def _benefit(chances: Floats, panel: Panel) -> Floats:
    return (chances - panel.truth) * (1.0 if panel.wanted else -1.0) + 1.0


def individual_unfairness(chances: Floats, panel: Panel) -> Floats:
    """Generalised entropy, with α = 2, of the benefit p − y + 1 (Speicher and others, 2018)."""
    benefit = _benefit(chances, panel)
    return divide(benefit.var(axis=1), 2 * benefit.mean(axis=1) ** 2)


def group_unfairness(chances: Floats, panel: Panel) -> Floats:
    """The same, after each benefit is replaced by its group's mean."""
    benefit = panel.sums(_benefit(chances, panel)).sum(axis=-1)
    sizes, found = np.bincount(panel.cells, minlength=panel.n_cells), []
    for inside in panel.partitions.values():
        totals, rows = benefit @ inside.T, inside @ sizes
        squares = (totals**2 / np.maximum(rows, 1)).sum(axis=1)
        found.append(np.maximum(divide(squares * rows.sum(), totals.sum(axis=1) ** 2) - 1, 0) / 2)
    return np.max(found, axis=0)


OF_CHANCES = {f.__name__: f for f in (cross_entropy, individual_unfairness, group_unfairness)}
NAMES = (*OF_ALL, *OF_GROUPS, *OF_CHANCES)
# These are the same whichever class is the positive one.
_EITHER_WAY = (
    *("error", "cross_entropy", "class_recall", "demographic_parity", "equalized_odds"),
    *("accuracy_equality", "conditional_use_accuracy", "pairwise_average_odds_difference"),
    *("pairwise_error_difference", "pairwise_error_ratio", "pairwise_statistical_parity"),
    "pairwise_equalized_odds",
)


def warn_of_guess(
    classes: np.ndarray, positive: int, names: Iterable[Any], matters: bool = False
) -> None:
    """For when no class was named, but one of these measures depends on which is positive."""
    labels = classes.tolist()
    obvious = set(labels) <= {-1, 0, 1} and labels[positive] == 1
    if not obvious and (matters or any(n in NAMES and n not in _EITHER_WAY for n in names)):
        warnings.warn(
            f"{labels[positive]!r} was taken as the positive class, and the result depends on that. "
            "Name the class with pos_label.",
            stacklevel=4,
        )
