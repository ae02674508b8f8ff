"""The training data for the search for alternatives, and the search's settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from trustmo.core.errors import InputError, InputTypeError
from trustmo.core.options import WITH_COMMAS, ConfigTable, Flag, Options, option
from trustmo.core.types import ColumnLike, TableLike
from trustmo.core.validation import check_choice, check_count
from trustmo.sections.options import Attributes


class SearchTable(ConfigTable):
    """All but `retrain_seeds` go to `FairEnsembleClassifier`, whose defaults None stands for."""

    objectives: Annotated[list[str] | None, WITH_COMMAS] = None
    algorithm: str | None = None
    population_size: int | None = None
    generations: int | None = None
    cv: int = 3
    # A group with fewer training rows of either class has gaps that are mostly noise.
    min_class_rows: int = 40
    retrain_seeds: int = 3


@dataclass(frozen=True)
class AlternativesOptions(Options):
    X_train: TableLike | None = None
    y_train: ColumnLike = None
    sensitive_train: Attributes = None
    alternatives: Mapping[str, Any] | None = option(
        None,
        Flag("A setting of the search, such as generations=20.", "KEY=VALUE", type=dict),
        type=SearchTable | None,
    )

    def __post_init__(self) -> None:
        given = [value for value in vars(self).values() if value is not None]
        if given and (self.X_train is None or self.y_train is None):
            raise InputError("The search for alternatives needs both X_train and y_train.")
        if not isinstance(self.alternatives, Mapping | None):
            raise InputTypeError(
                f"alternatives must be a dict of options, but got {self.alternatives!r:.60}."
            )
        for name in self.alternatives or ():
            check_choice("option in alternatives", name, SearchTable.model_fields)
        check_count("retrain_seeds", self.settings["retrain_seeds"], minimum=0)

    @property
    def settings(self) -> dict[str, Any]:
        return SearchTable().model_dump(exclude_none=True) | dict(self.alternatives or {})
