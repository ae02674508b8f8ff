"""The types of what users pass in."""

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike as ArrayLike


class Shaped(Protocol):
    """Another library's table or column, such as a sparse matrix or a Polars DataFrame."""

    @property
    def shape(self) -> tuple[int, ...]: ...


class Predictor(Protocol):
    """A fitted estimator, Pipeline or Booster."""

    @property
    def predict(self) -> Callable[..., Any]: ...


TableLike: TypeAlias = pd.DataFrame | np.ndarray | Shaped | Sequence[Any] | Mapping[Any, Any]
# A value for each row, or the name of a column of the table.
ColumnLike: TypeAlias = pd.Series | ArrayLike | Shaped | Sequence[Any] | Hashable
ModelLike: TypeAlias = Predictor | Callable[..., Any] | str | os.PathLike[str]
# scikit-learn's contract has no type of its own: which methods exist depends on the estimator.
EstimatorLike: TypeAlias = Any
RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None
