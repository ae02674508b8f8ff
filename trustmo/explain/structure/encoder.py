"""Runs a model's preprocessing to get z, the numbers that its head takes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from trustmo.core.arrays import Floats
from trustmo.core.types import TableLike
from trustmo.explain.errors import NotApplicable
from trustmo.models.model import Caller, plain_array

Numbers = Callable[[Any], Floats]

_BATCH_CELLS = 500_000


def batches(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` rows, each small enough to hold densely at this width."""
    step = max(1, _BATCH_CELLS // max(1, width))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def dense(values: Any) -> Floats:
    if isinstance(values, pd.DataFrame):
        values = plain_array(values)
    return np.asarray(values.toarray() if sparse.issparse(values) else values, dtype=float)


def run_steps(steps: tuple[Any, ...], values: TableLike) -> TableLike:
    for step in steps:
        try:
            values = step.transform(values)
        except Exception as error:
            raise NotApplicable(
                f"the step {type(step).__name__} failed when it was run on its own: "
                f"{type(error).__name__}: {error}"
            ) from error
    return values


@dataclass(frozen=True)
class Encoder:
    call: Caller
    steps: tuple[Any, ...]
    numbers: Numbers = dense

    def native(self, table: pd.DataFrame) -> Any:
        """z as the last step returns it: an array, a sparse matrix or a DataFrame."""
        return run_steps(self.steps, self.call.model_input(table))

    def __call__(self, table: pd.DataFrame) -> Floats:
        native = self.native(table)
        try:
            z = self.numbers(native)
        except (TypeError, ValueError) as error:
            raise NotApplicable("the model's preprocessed input is not all numbers") from error
        if z.ndim != 2 or len(z) != len(table):
            raise NotApplicable("the model's preprocessed input is not a table of numbers")
        return z
