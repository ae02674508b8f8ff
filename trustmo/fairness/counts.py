"""Counts the rows once. Every rate is then arithmetic on these counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.measures.formulas import confusion_cells
from trustmo.models.outcomes import Decisions
from trustmo.stats.samples import BoundedRates, Rates
from trustmo.stats.tallies import tally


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
        codes = (group_codes, decisions.true, decisions.predicted)
        return cls(tally(codes, (n_groups, n_classes + 1, n_classes), decisions.tallied))

    @property
    def rows(self) -> Ints:
        return self.totals[0].sum(axis=(1, 2)).astype(np.int64)

    @property
    def labelled(self) -> Ints:
        return self.totals[0, :, :-1].sum(axis=(1, 2)).astype(np.int64)

    @property
    def by_decision(self) -> Floats:
        """`[measure, group, outcome known or missing, predicted class]`."""
        return np.stack([self.totals[:, :, :-1].sum(axis=2), self.totals[:, :, -1]], axis=2)

    def pooled(self) -> "Counts":
        return Counts(self.totals.sum(axis=1, keepdims=True))

    def cells(self, positive: int, favorable: int) -> "Cells":
        """The confusion matrix of one class against the rest."""
        n_classes = self.totals.shape[-1]
        others = np.arange(n_classes) != positive
        return Cells(
            {
                **confusion_cells(self.totals[:, :, :n_classes], positive),
                "selected": self.totals[..., favorable].sum(axis=-1),
                "rows": self.totals.sum(axis=(2, 3)),
                "unknown_positive": self.totals[:, :, -1, positive],
                "unknown_negative": self.totals[:, :, -1, others].sum(axis=-1),
            }
        )


@dataclass(frozen=True)
class Cells:
    """Named totals, each `[measure, group]`."""

    totals: dict[str, Floats]

    def rows(self, name: str) -> Ints:
        return self.totals[name][0].astype(np.int64)

    def rate(
        self, above: Sequence[str], below: Sequence[str], selective: Bools | None = None
    ) -> Rates:
        """In the `selective` groups, it has the range that the missing outcomes leave it."""
        totals = (np.sum([self.totals[name] for name in part], axis=0) for part in (above, below))
        rate = Rates.of(*totals)
        if selective is None or not selective.any():
            return rate
        # A rate is at its ends when all the unknown rows of one decision have the same outcome.
        ends = []
        for fills in product(
            [("tp", "right"), ("fp", "wrong")], [("tn", "right"), ("fn", "wrong")]
        ):
            filled = dict(self.totals)
            for cells, unknown in zip(fills, ("unknown_positive", "unknown_negative"), strict=True):
                filled |= {cell: filled[cell] + self.totals[unknown] for cell in cells}
            ends.append(Cells(filled).rate(above, below).value)
        least, most = (
            np.where(selective & ~np.isnan(rate.value), end.reduce(ends), rate.value)
            for end in (np.fmin, np.fmax)
        )
        return BoundedRates(rate.value, rate.size, rate.n, least, most)
