"""Remembers a model's outputs, so that no row is predicted twice."""

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.codebook import Codebook
from trustmo.models.model import Model


class PredictionCache:
    """A model's outputs for coded rows. Rows that it has lately been given are not predicted again."""

    def __init__(self, book: Codebook, model: Model) -> None:
        self.book, self.model = book, model
        self.multipliers = np.random.default_rng(0).integers(
            2**64, size=len(book.levels), dtype=np.uint64
        )
        self.keys, self.outputs = (
            pd.Index([], dtype=np.uint64),
            np.empty((0, len(model.classes) if model.classes else 1)),
        )

    def __call__(self, codes: Ints) -> Floats:
        position, distinct = pd.factorize(codes.astype(np.uint64) @ self.multipliers)
        found = self.keys.get_indexer(distinct)
        if (new := found < 0).any():
            example = np.empty(len(distinct), dtype=np.intp)
            example[position] = np.arange(len(codes))
            found[new] = len(self.keys) + np.arange(new.sum())
            fresh = self.model.outputs(self.book.decode(codes[example[new]]))
            self.keys, self.outputs = (
                self.keys.append(pd.Index(distinct[new])),
                np.vstack([self.outputs, fresh]),
            )
        result = self.outputs[found[position]]
        if len(self.keys) > _REMEMBERED:
            # The first rows, which are the background, are asked for again and again.
            self.keys, self.outputs = (
                self.keys[: _REMEMBERED // 2],
                self.outputs[: _REMEMBERED // 2],
            )
        return result


_REMEMBERED = 100_000
