"""Counts the rows once. Every rate is then arithmetic on these counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trustmo.core.arrays import Floats, Ints, divide
from trustmo.core.outcomes import Decisions
from trustmo.fairness.samples import Rates


@dataclass(frozen=True)
class Counts:
    """`totals[measure, group, true class, predicted class]`.

    The measures are rows, summed weights and summed squared weights. The last true class
    stands for an outcome that is not known.
    """

    totals: Floats

    @classmethod
    def of(cls, decisions: Decisions, group_codes: Ints, n_groups: int) -> "Counts":
        n_classes = len(decisions.classes.labels)
        shape = (n_groups, n_classes + 1, n_classes)
        cell = group_codes.astype(np.intp)
        cell *= n_classes + 1
        cell += decisions.true % (n_classes + 1)
        cell *= n_classes
        cell += decisions.predicted

        def total(weights: Floats | None) -> Floats:
            return np.bincount(cell, weights, np.prod(shape)).reshape(shape).astype(float)

        if decisions.weight is None:
            return cls(np.broadcast_to(total(None), (3, *shape)))
        weight = decisions.weight / decisions.weight.max()
        return cls(np.stack([total(None), total(weight), total(weight**2)]))

    @property
    def rows(self) -> Ints:
        return self.totals[0].sum(axis=(1, 2)).astype(np.int64)

    @property
    def labelled(self) -> Ints:
        return self.totals[0, :, :-1].sum(axis=(1, 2)).astype(np.int64)

    def pooled(self) -> "Counts":
        return Counts(self.totals.sum(axis=1, keepdims=True))

    def cells(self, positive: int, favorable: int) -> "Cells":
        """The confusion matrix of one class against the rest."""
        n_classes = self.totals.shape[-1]
        known = self.totals[:, :, :n_classes]
        others = np.arange(n_classes) != positive
        diagonal = np.eye(n_classes, dtype=bool)
        return Cells(
            {
                "tp": known[:, :, positive, positive],
                "fn": known[:, :, positive, others].sum(axis=-1),
                "fp": known[:, :, others, positive].sum(axis=-1),
                "tn": known.sum(axis=(2, 3), where=np.outer(others, others)),
                "right": known.sum(axis=(2, 3), where=diagonal),
                "wrong": known.sum(axis=(2, 3), where=~diagonal),
                "selected": self.totals[..., favorable].sum(axis=-1),
                "rows": self.totals.sum(axis=(2, 3)),
            }
        )


@dataclass(frozen=True)
class Cells:
    """Named totals, each `[measure, group]`."""

    totals: dict[str, Floats]

    def rows(self, name: str) -> Ints:
        return self.totals[name][0].astype(np.int64)

    def rate(self, above: Sequence[str], below: Sequence[str]) -> Rates:
        hit_rows, hits, hit_squares = np.sum([self.totals[name] for name in above], axis=0)
        rows, weight, squares = np.sum([self.totals[name] for name in below], axis=0)
        # Weights summed in another order differ in their last digits, but all must be exactly 1.
        hits = np.where(hit_rows == rows, weight, hits)
        value = np.clip(divide(hits, weight), 0, 1)
        # Unequal weights carry less information than their rows. Take the smaller of Kish's
        # effective size and the size implied by the rate's own linearised variance.
        spread = hit_squares * (1 - value) ** 2 + (squares - hit_squares) * value**2
        implied = divide(value * (1 - value) * weight**2, spread)
        size = np.fmin(divide(weight**2, squares), np.where(implied > 1e-9, implied, np.nan))
        return Rates(value, np.round(size, 6), rows.astype(np.int64))
