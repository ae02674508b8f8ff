"""Mixes rows after a Pipeline's column-wise steps, so that those run only once for each value."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from trustmo.core.arrays import Floats, Ints
from trustmo.core.codebook import Codebook
from trustmo.core.errors import ModelError
from trustmo.explain.errors import NotApplicable
from trustmo.explain.masker import Coded
from trustmo.explain.structure.calls import ModelCalls
from trustmo.explain.structure.encoder import batches
from trustmo.explain.structure.encoding import Encoding, longest_encoding, pipeline_parts
from trustmo.explain.structure.units import after, foreign_packages
from trustmo.explain.structure.weights import check_outputs
from trustmo.models.adapters import TorchModel
from trustmo.models.cache import PredictionCache
from trustmo.models.model import Caller, Model

# The encoded levels of all columns are held at once, up to this many numbers.
MOST_HELD = 20_000_000
_CHECK_ROWS = 200


@dataclass(kw_only=True)
class EncodedCalls(ModelCalls):
    """`rest` is the model from the encoding on. Where it differs from the whole, that is called."""

    encoding: Encoding
    rest: Model = field(repr=False)

    def coded(self, book: Codebook) -> Coded:
        levels = level_rows(book)
        if len(levels) * self.encoding.width > MOST_HELD:
            return super().coded(book)
        try:
            owners = np.maximum(self._covering.covering(levels).owners, 0)
            z = self.encoding(levels)
            check_outputs(self._predict(z), self.model.outputs(levels), self.model)
        except (NotApplicable, ModelError):
            return super().coded(book)
        return PredictionCache(book, self.model, partial(self._predict_coded, z, owners))

    @cached_property
    def _covering(self) -> Encoding:
        return self.encoding.with_background(self.background)

    def _predict_coded(self, z: Floats, owners: Ints, codes: Ints) -> Floats:
        columns = np.arange(len(owners))
        parts = batches(len(codes), len(owners))
        return np.vstack([self._predict(z[codes[part][:, owners], columns]) for part in parts])

    def _predict(self, z: Floats) -> Floats:
        return self.rest.outputs(pd.DataFrame(z, columns=list(self.rest.columns), copy=False))

    @property
    def _numbers_a_row(self) -> int:
        return max(self.encoding.width, super()._numbers_a_row)


def level_rows(book: Codebook) -> pd.DataFrame:
    """A table whose row k has each column's level k, so that a code is also a position in it."""
    counts = np.array([len(levels) for levels in book.levels])
    return book.decode(np.arange(counts.max())[:, None] % counts)


def encoded_calls(calls: ModelCalls) -> ModelCalls:
    """The same values sooner, if the model has steps to run ahead; else `calls` itself."""
    model, sample = calls.model, calls.background.head(_CHECK_ROWS)
    steps, estimator = pipeline_parts(model)
    last = _last_function(model, estimator) if steps else None
    if last is None:
        return calls
    encoding = longest_encoding(model, calls.background)[0]
    n_steps = len(encoding.encoder.steps)
    call = _caller_like(encoding.encoder.native(sample)) if n_steps else None
    if call is None:
        return calls
    rest = replace(model, call=call, output_function=partial(after, steps[n_steps:], last))
    return EncodedCalls(
        model,
        calls.background,
        calls.seed,
        calls.unit,
        calls.reason,
        calls.most_donors,
        encoding=encoding,
        rest=rest,
    )


def _last_function(model: Model, estimator: Any) -> Callable[[Any], Any] | None:
    """What gives the model's outputs from the last step's result."""
    function = model.output_function
    if isinstance(function, partial) and function.func is after:
        return function.args[1]
    # A subclass of Pipeline may do more than to run its steps.
    if foreign_packages(model):
        return None
    if isinstance(estimator, TorchModel):
        estimator = copy(estimator)
        estimator.preprocess = None
    return getattr(estimator, getattr(function, "__name__", ""), None)


def _caller_like(native: Any) -> Caller | None:
    """Hands numbers on in the form that the step gave them; None if floats cannot hold that."""
    if isinstance(native, pd.DataFrame):
        plain = all(dtype == np.float64 for dtype in native.dtypes) and native.columns.is_unique
        return Caller(tuple(native.columns), None) if plain else None
    if getattr(native, "dtype", None) not in (np.float64, np.float32):
        return None
    columns = tuple(range(native.shape[1]))
    return Caller(columns, native.dtype, type(native) if sparse.issparse(native) else None)
