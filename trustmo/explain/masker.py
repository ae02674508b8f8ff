"""Removes features from rows by giving them a background row's values."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.core.codebook import Codebook
from trustmo.models.cache import coded_outputs
from trustmo.models.model import Model

# Mixed rows are built in batches of this many cells, which bounds memory.
_CELLS_AT_ONCE = 2_000_000


class Masker:
    """`targets` holds, for each row, the column of the model's outputs that is explained."""

    def __init__(
        self, model: Model, background: pd.DataFrame, rows: pd.DataFrame, targets: ArrayLike
    ) -> None:
        self.model = model
        self.book, (self.background, self.rows) = Codebook.of(background, rows)
        self.targets: Ints = np.broadcast_to(np.asarray(targets, dtype=np.intp), len(rows))
        self.outputs = coded_outputs(self.book, model, self.rows)[
            np.arange(len(rows)), self.targets
        ]

    def drops(self, masks: Bools, row: ArrayLike, donor: ArrayLike, mask: ArrayLike) -> Floats:
        """The fall in a row's output when one background row supplies the masked features.

        The three arrays of positions are broadcast together.
        """
        positions = np.broadcast_arrays(row, donor, mask)
        found = np.empty(positions[0].size)
        step = max(1, _CELLS_AT_ONCE // masks.shape[1])
        for start in range(0, len(found), step):
            rows, donors, chosen = (part.flat[start : start + step] for part in positions)
            mixed = np.where(masks[chosen], self.background[donors], self.rows[rows])
            outputs = coded_outputs(self.book, self.model, mixed)
            explained = outputs[np.arange(len(rows)), self.targets[rows]]
            found[start : start + step] = self.outputs[rows] - explained
        return found.reshape(positions[0].shape)
