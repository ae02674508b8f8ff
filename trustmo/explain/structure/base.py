"""The one interface through which attributions are computed and scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, Literal

import pandas as pd

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.core.codebook import Codebook

# What a user may ask to have explained. None is the unit in which the model's structure is exact.
Output = Literal["margin", "probability"]


class ValueFunction(ABC):
    """A model's mean output when background rows supply some of a row's features.

    Rows hold the model's own columns. `targets` gives each row's column of `outputs`, which has
    one for each class, or one for a regression. Everything is in one `unit`, such as "log-odds".
    It is `exact` only where a closed form is used, and otherwise `note` says why not.

    A method raises `NotApplicable` if it meets a row on which the structure that was read does not
    reproduce the model.
    """

    travels_once: ClassVar[bool] = True

    exact: bool
    unit: str
    note: str = ""
    # With trees, the work for a row grows with this.
    n_leaves: int = 0

    @property
    @abstractmethod
    def base_values(self) -> Floats:
        """Each output's mean over the background."""

    @abstractmethod
    def outputs(self, rows: pd.DataFrame) -> Floats:
        """`[row, output]`."""

    def coded(self, book: Codebook) -> Callable[[Ints], Floats]:
        """`outputs` for rows of the book's codes: the quick way to evaluate many mixed rows."""
        return lambda codes: self.outputs(book.decode(codes))

    @abstractmethod
    def shapley(self, rows: pd.DataFrame, targets: Ints) -> Floats:
        """`[row, feature]`, adding up to the row's output less the base value."""

    @abstractmethod
    def least_squares(self, rows: pd.DataFrame, targets: Ints) -> Floats:
        """`[row, feature]`: the attribution whose subset sums best predict `mean_drops`."""

    @abstractmethod
    def mean_drops(self, rows: pd.DataFrame, targets: Ints, masks: Bools) -> Floats:
        """`[row, mask]`: the fall in the output when the features that are True are removed.

        `masks` is `[mask, feature]` for all rows alike, or `[row, mask, feature]`.
        """

    @abstractmethod
    def with_background(self, background: pd.DataFrame) -> "ValueFunction":
        """The same model against other rows, without reading it again."""
