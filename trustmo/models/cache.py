"""Remembers a model's outputs, so that no row is predicted twice."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.codebook import Codebook
from trustmo.models.model import Model

# Enough for one row's SHAP or LIME samples many times over, in a few megabytes.
_MOST_CACHED = 100_000


class PredictionCache:
    """A model's outputs for coded rows. Rows that it has lately been given are not predicted again.

    `predict` is a quicker way from codes to the same outputs, if there is one.
    """

    def __init__(
        self, book: Codebook, model: Model, predict: Callable[[Ints], Floats] | None = None
    ) -> None:
        self.book, self.model, self.predict = book, model, predict or self._decoded
        self.multipliers = np.random.default_rng(0).integers(
            2**64, size=len(book.levels), dtype=np.uint64
        )
        self.keys = pd.Index([], dtype=np.uint64)
        self.outputs = np.empty((0, len(model.classes) if model.classes else 1))

    def __call__(self, codes: Ints) -> Floats:
        position, distinct = pd.factorize(codes.astype(np.uint64) @ self.multipliers)
        found = self.keys.get_indexer(distinct)
        if (new := found < 0).any():
            example = np.empty(len(distinct), dtype=np.intp)
            example[position] = np.arange(len(codes))
            found[new] = len(self.keys) + np.arange(new.sum())
            fresh = self.predict(codes[example[new]])
            self.keys = self.keys.append(pd.Index(distinct[new]))
            self.outputs = np.vstack([self.outputs, fresh])
        result = self.outputs[found[position]]
        if len(self.keys) > _MOST_CACHED:
            # The first rows, which are the background, are asked for again and again.
            kept = slice(_MOST_CACHED // 2)
            self.keys, self.outputs = self.keys[kept], self.outputs[kept]
        return result

    def _decoded(self, codes: Ints) -> Floats:
        return self.model.outputs(self.book.decode(codes))


def coded_outputs(book: Codebook, model: Model, codes: Ints) -> Floats:
    """The model's outputs for coded rows. Mixed rows often repeat, and each is predicted once."""
    return PredictionCache(book, model)(codes)
