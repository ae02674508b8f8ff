"""Removes features from rows by giving them a background row's values."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.core.codebook import Codebook

# From coded rows to a model's outputs for them.
Coded = Callable[[Ints], Floats]

# A change this small beside a row's largest, or beside its output, is rounding.
_BESIDE_LARGEST, _BESIDE_OUTPUT = 1e-6, 1e-13


class Masker(ABC):
    """Mixes some rows with the background rows, here called donors.

    `outputs` holds each row's explained output. Mixes are made `at_once` at a time, from at least
    `rows_together` rows if they fit.
    """

    outputs: Floats
    n_donors: int
    at_once: int
    rows_together = 1

    def drops(self, rows: Ints, masks: Bools, design: Ints | None = None) -> Floats:
        """`[row, donor, mask]`: the fall in the output when the donor supplies the masked features.

        `masks` is `[mask, feature]`, or `[row, mask, feature]`. With the `design` that each donor
        takes, it is `[design, mask, feature]`.
        """
        n_masks = masks.shape[-2]
        found = np.empty((len(rows), self.n_donors, n_masks))
        row_step = max(1, min(len(rows), self.rows_together))
        mask_step = max(1, min(n_masks, self.at_once // row_step))
        donor_step = max(1, min(self.n_donors, self.at_once // (mask_step * row_step)))
        row_step = self.at_once // (mask_step * donor_step)
        own = design is None and masks.ndim == 3
        for donors in _parts(self.n_donors, donor_step):
            for part in _parts(n_masks, mask_step):
                chosen = masks[..., part, :] if design is None else masks[design[donors], part]
                for some in _parts(len(rows), row_step):
                    grid = chosen[some, None] if own else chosen
                    found[some, donors, part] = self._mixed(rows[some], donors, grid)
        return np.subtract(self.outputs[rows, None, None], found, out=found)

    @abstractmethod
    def _mixed(self, rows: Ints, donors: slice, masks: Bools) -> Floats:
        """The explained outputs, for masks that broadcast to `[row, donor, mask, feature]`."""

    @abstractmethod
    def differs(self, rows: Ints) -> Bools:
        """`[row, donor, feature]`: False where the donor's value can make no difference."""

    def used(self, rows: Ints, drops: Floats, differs: Bools) -> Bools:
        """`[row, feature]`: False for a feature that the model is seen to ignore.

        The `drops` start with those of the single features.
        """
        return np.logical_or.reduce(differs, axis=1)


def _parts(count: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, count, step)]


class CodedMasker(Masker):
    """Mixes the rows' codes, whatever their columns hold. `targets` are columns of the outputs."""

    def __init__(
        self,
        coded: Callable[[Codebook], Coded],
        donors: pd.DataFrame,
        rows: pd.DataFrame,
        targets: Ints,
    ) -> None:
        book, (self.donors, self.rows) = Codebook.of(donors, rows)
        self.predict, self.targets = coded(book), targets
        self.outputs = self.predict(self.rows)[np.arange(len(rows)), targets]
        self.n_donors, self.at_once = len(donors), max(1, 2_000_000 // rows.shape[1])

    def _mixed(self, rows: Ints, donors: slice, masks: Bools) -> Floats:
        mixed = np.where(masks, self.donors[donors, None], self.rows[rows, None, None])
        return self._explained(rows, mixed)

    def _explained(self, rows: Ints, mixed: Ints) -> Floats:
        outputs = self.predict(mixed.reshape(-1, mixed.shape[-1]))
        by_row = outputs.reshape(len(rows), -1, outputs.shape[1])
        return by_row[np.arange(len(rows)), :, self.targets[rows]].reshape(mixed.shape[:-1])

    def differs(self, rows: Ints) -> Bools:
        return self.rows[rows, None] != self.donors

    def used(self, rows: Ints, drops: Floats, differs: Bools) -> Bools:
        """The features whose change alone moves the output, at the row or at a donor."""
        noise = np.maximum(
            _BESIDE_LARGEST * np.abs(drops).max(axis=(1, 2)),
            _BESIDE_OUTPUT * np.abs(self.outputs[rows]),
        )
        used = (np.abs(drops[..., : differs.shape[-1]]) > noise[:, None, None]).any(axis=1)
        # Where either of two features is enough, neither moves the output at the row itself.
        doubtful = np.argwhere(differs & ~used[:, None])
        for part in _parts(len(doubtful), max(1, self.at_once // 2)):
            row, donor, feature = doubtful[part].T
            pair = np.repeat(self.donors[donor, None], 2, axis=1)
            pair[np.arange(len(row)), 0, feature] = self.rows[rows[row], feature]
            ends = self._explained(rows[row], pair)
            moved = np.abs(ends[:, 0] - ends[:, 1]) > noise[row]
            used[row[moved], feature[moved]] = True
        return used
