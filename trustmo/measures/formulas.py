"""The arithmetic behind the fairness measures. An undefined value is NaN."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from trustmo.core.arrays import Floats, defined_mean, divide
from trustmo.measures.criteria import PairwiseMeasure
from trustmo.measures.metrics import METRICS


def confusion_cells(matrix: Floats, positive: int) -> dict[str, Floats]:
    """The totals that a `Metric` can name, for one class against the rest.

    `matrix` is `[..., true class, predicted class]`.
    """
    others = np.arange(matrix.shape[-1]) != positive
    diagonal = np.eye(len(others), dtype=bool)
    return {
        "tp": matrix[..., positive, positive],
        "fn": matrix[..., positive, others].sum(axis=-1),
        "fp": matrix[..., others, positive].sum(axis=-1),
        "tn": matrix.sum(axis=(-2, -1), where=np.outer(others, others)),
        "right": matrix.sum(axis=(-2, -1), where=diagonal),
        "wrong": matrix.sum(axis=(-2, -1), where=~diagonal),
    }


def rate(counts: Floats, name: str) -> Floats:
    """A metric from `[..., true class, decision]`, where the second of two classes is positive."""
    cells, metric = confusion_cells(counts, 1), METRICS[name]
    cells |= {"selected": cells["tp"] + cells["fp"], "rows": cells["right"] + cells["wrong"]}
    return divide(*(sum(cells[cell] for cell in side) for side in (metric.above, metric.below)))


def largest_gap(metrics: Sequence[str], counts: Floats) -> Floats:
    """The largest difference in any of the metrics, from `[model, group, true class, decision]`."""
    gaps = []
    for rates in (rate(counts, name) for name in metrics):
        gap = np.fmax.reduce(rates, axis=1) - np.fmin.reduce(rates, axis=1)
        gaps.append(np.where((~np.isnan(rates)).sum(axis=1) > 1, gap, np.nan))
    return np.max(gaps, axis=0)


def pairwise_gap(measure: PairwiseMeasure, counts: Floats) -> Floats:
    """One of the sixteen pairwise measures, from `[model, group, true class, decision]`."""
    first, second = np.triu_indices(counts.shape[1], 1)

    def of_term(term: Sequence[str]) -> Floats:
        rates = np.sum([rate(counts, name) for name in term], axis=0)
        one, other = rates[:, first], rates[:, second]
        gaps = np.abs(one - other)
        if measure.form == "ratio":
            gaps = np.where(gaps == 0, 0, divide(gaps, np.maximum(one, other)))
        return (defined_mean(gaps, axis=1) + np.fmax.reduce(gaps, axis=1)) / 2

    return np.sum([of_term(term) for term in measure.terms], axis=0) / len(measure.rates)


def generalized_entropy(variance: ArrayLike, mean: Floats | float) -> Floats:
    """The index with α = 2, from the variance and mean of the benefits (Speicher et al., 2018)."""
    return divide(variance, 2 * mean**2)
