"""Mixes rows after a Pipeline's column-wise steps, so that those run only once for each value."""

from dataclasses import dataclass, fields
from functools import cached_property, partial

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.codebook import Codebook
from trustmo.core.errors import ModelError
from trustmo.explain.errors import NotApplicable
from trustmo.explain.masker import Coded
from trustmo.explain.structure.calls import ModelCalls
from trustmo.explain.structure.encoder import batches
from trustmo.explain.structure.encoding import Encoding, longest_encoding
from trustmo.explain.structure.rest import Rest
from trustmo.explain.structure.weights import check_outputs
from trustmo.models.cache import PredictionCache

# The encoded levels of all columns are held at once, up to this many numbers.
MOST_HELD = 20_000_000


@dataclass(kw_only=True)
class EncodedCalls(ModelCalls):
    """`rest` is the model from the encoding on. Where it differs from the whole, that is called."""

    encoding: Encoding
    rest: Rest

    def coded(self, book: Codebook) -> Coded:
        levels = level_rows(book)
        if len(levels) * self.encoding.width > MOST_HELD:
            return super().coded(book)
        try:
            owners = np.maximum(self._covering.covering(levels).owners, 0)
            z = self.encoding(levels)
            check_outputs(self.rest(z), self.model.outputs(levels), self.model)
        except (NotApplicable, ModelError):
            return super().coded(book)
        return PredictionCache(book, self.model, partial(self._predict_coded, z, owners))

    @cached_property
    def _covering(self) -> Encoding:
        return self.encoding.with_background(self.background)

    def _predict_coded(self, z: Floats, owners: Ints, codes: Ints) -> Floats:
        columns = np.arange(len(owners))
        parts = batches(len(codes), len(owners))
        return np.vstack([self.rest(z[codes[part][:, owners], columns]) for part in parts])

    @property
    def _numbers_a_row(self) -> int:
        return max(self.encoding.width, super()._numbers_a_row)


def level_rows(book: Codebook) -> pd.DataFrame:
    """A table whose row k has each column's level k, so that a code is also a position in it."""
    counts = np.array([len(levels) for levels in book.levels])
    return book.decode(np.arange(counts.max())[:, None] % counts)


def encoded_calls(calls: ModelCalls) -> ModelCalls:
    """The same values sooner, if the model has steps to run ahead; else `calls` itself."""
    encoding = longest_encoding(calls.model, calls.background)[0]
    rest = Rest.of(calls.model, encoding.encoder, calls.background)
    shared = {field.name: getattr(calls, field.name) for field in fields(calls)}
    return calls if rest is None else EncodedCalls(**shared, encoding=encoding, rest=rest)
