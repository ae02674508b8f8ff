"""The area under the ROC curve for each group."""

import numpy as np

from trustmo.core.arrays import Bools, Floats, Ints, divide
from trustmo.stats.samples import Rates


class Ranking:
    """The rows with a known outcome, sorted once by score."""

    def __init__(self, score: Floats, positive: Bools, known: Bools, weight: Floats | None) -> None:
        rows = np.flatnonzero(known)
        self.order = rows[np.argsort(score[rows])]
        self.score, self.positive = score[self.order], positive[self.order]
        self.weight = None if weight is None else weight[self.order]

    def auc(self, codes: Ints, slots: int) -> Rates:
        own = codes[self.order]
        ends = np.cumsum(np.bincount(own, minlength=slots))
        found = np.full((2, slots), np.nan)
        for group, rows in enumerate(np.split(np.argsort(own, kind="stable"), ends[:-1])):
            if len(rows):
                found[:, group] = self._of_rows(rows)
        return Rates(found[0], found[1], np.diff(ends, prepend=0))

    def _of_rows(self, rows: Ints) -> tuple[float, float]:
        score, positive = self.score[rows], self.positive[rows]
        starts = np.flatnonzero(np.append(True, score[1:] != score[:-1]))
        weight = np.float32(1) if self.weight is None else self.weight[rows]
        sides = [np.where(side, weight, 0) for side in (positive, ~positive)]
        tied = [np.add.reduceat(side, starts, dtype=float) for side in sides]
        if self.weight is None:
            return auc_of_ties(*tied, *tied)
        return auc_of_ties(*tied, *(np.add.reduceat(side**2, starts) for side in sides))


def auc_of_ties(
    positives: Floats, negatives: Floats, positive_squares: Floats, negative_squares: Floats
) -> tuple[float, float]:
    """The AUC, from the weight at each distinct score in rising order, and its effective size.

    That is the size of a plain rate with the same variance, so that Wilson's interval applies.
    The variance is the larger of DeLong's and Hanley and McNeil's: the first vanishes in small
    samples that happen to be separated.
    """
    m, n = positives.sum(), negatives.sum()
    if not (m > 0 and n > 0):
        return np.nan, np.nan
    beaten = (np.cumsum(negatives) - negatives / 2) / n
    auc = float(np.clip(positives @ beaten / m, 0, 1))
    variance = positive_squares @ (beaten - auc) ** 2 / m**2
    beating = 1 - (np.cumsum(positives) - positives / 2) / m
    variance += negative_squares @ (beating - auc) ** 2 / n**2
    m, n = m**2 / positive_squares.sum(), n**2 / negative_squares.sum()
    shape = (1 - auc) / (2 - auc) + auc / (1 + auc)
    size = m * n / (1 + ((m + n) / 2 - 1) * shape)
    delong = divide(auc * (1 - auc), variance)
    return auc, round(float(min(size, delong) if delong > 1e-9 else size), 6)
