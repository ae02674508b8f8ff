"""The rest of a model after its encoding, to be called on rows that are already encoded."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from trustmo.core.arrays import Floats
from trustmo.explain.structure.encoder import Encoder
from trustmo.explain.structure.encoding import pipeline_parts
from trustmo.explain.structure.units import after, foreign_packages
from trustmo.models.adapters import TorchModel
from trustmo.models.model import Caller, Model


@dataclass(frozen=True)
class Rest:
    model: Model

    @classmethod
    def of(cls, model: Model, encoder: Encoder, rows: pd.DataFrame) -> "Rest | None":
        """None if the encoder has no steps, or the model cannot be entered after them."""
        steps, estimator = pipeline_parts(model)
        last = _last_function(model, estimator) if encoder.steps else None
        if last is None or (call := _caller_like(encoder.native(rows.head(1)))) is None:
            return None
        function = partial(after, steps[len(encoder.steps) :], last)
        return cls(replace(model, call=call, output_function=function))

    def __call__(self, z: Floats) -> Floats:
        return self.model.outputs(pd.DataFrame(z, columns=list(self.model.columns), copy=False))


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
