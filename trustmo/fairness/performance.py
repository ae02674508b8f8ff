"""Performance figures that combine several rates."""

from collections.abc import Iterator, Sequence

import numpy as np

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.core.labels import Label
from trustmo.fairness.counts import Cells, Counts
from trustmo.results.evidence import ClassRecall
from trustmo.stats.intervals import Intervals, intervals_of


def f1(cells: Cells, selective: Bools, alpha: float) -> tuple[Intervals, Ints]:
    """F1 is a rising function of a plain rate, TP / (TP + FP + FN), and so is its interval."""
    overlap = cells.rate(["tp"], ["tp", "fp", "fn"], selective)
    return intervals_of(overlap, alpha).mapped(lambda end: 2 * end / (1 + end)), overlap.n


def class_recalls(
    everyone: Counts, labels: Sequence[Label], selective: Bools, alpha: float
) -> Iterator[ClassRecall]:
    for k, label in enumerate(labels if everyone.labelled.any() else ()):
        cells = everyone.cells(k, k)
        recall = cells.rate(["tp"], ["tp", "fn"], selective)
        share = cells.rate(["tp", "fn"], ["right", "wrong"]).value[0]
        note = "no rows of this class" if np.isnan(recall.value[0]) else ""
        estimate = intervals_of(recall, alpha).at(0)
        yield ClassRecall(label=label, n=recall.n[0], share=share, note=note, **estimate)


def mean_recalls(
    classes: Sequence[Cells], selective: Bools, alpha: float
) -> dict[str, tuple[Intervals, Ints]]:
    """The arithmetic and geometric means of the recalls; undefined if a class has no rows."""
    recalls = [cells.rate(["tp"], ["tp", "fn"], selective) for cells in classes]
    by_class = [list(intervals_of(recall, alpha)) for recall in recalls]
    value, low, high = np.swapaxes(by_class, 0, 1)
    n = np.sum([recall.n for recall in recalls], axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        geometric = np.exp(list(_mean(np.log(value), np.log(low), np.log(high), selective)))
    # A recall of 0 has no logarithm, so there the classes' own upper ends give the bound.
    never_found = geometric[0] == 0
    geometric[1, never_found] = 0
    geometric[2, never_found] = np.exp(np.log(high).mean(axis=0))[never_found]
    return {
        "balanced_accuracy": (_mean(value, low, high, selective), n),
        "g_mean": (Intervals(*geometric), n),
    }


def _mean(value: Floats, low: Floats, high: Floats, selective: Bools) -> Intervals:
    """Sampling errors add in quadrature, but the ranges that missing outcomes leave add in full."""
    mean = value.mean(axis=0)
    below, above = (np.linalg.norm(value - end, axis=0) / len(value) for end in (low, high))
    return Intervals(
        mean,
        np.where(selective, low.mean(axis=0), mean - below),
        np.where(selective, high.mean(axis=0), mean + above),
    )
