"""Which explainers are compared, and on how many rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trustmo.core.labels import Label
from trustmo.core.options import Flag, Names, Options, Word, option
from trustmo.core.types import TableLike
from trustmo.core.validation import check_choice, check_count
from trustmo.explain.methods import ENCODINGS
from trustmo.explain.selection import requested

MAX_ROWS = 2_000

MAX_RUNS = 100


Explainers = str | Callable[..., Any] | Mapping[str, Callable[..., Any]] | Sequence[Any]


@dataclass(frozen=True)
class ExplanationOptions(Options):
    explainers: Explainers | None = option(
        None,
        Flag("With a model: a method to run, or none.", "NAME", "explainer"),
        type=Names | None,
    )
    n_rows: int = option(20, Flag("How many rows the explainers are compared on."))
    background: int | TableLike = option(
        10, Flag("How many rows stand in for removed features."), type=int
    )
    target: Label | None = option(
        None,
        Flag("The class to explain, in place of each row's predicted one.", "LABEL"),
        key="explained_class",
        type=Word | None,
    )
    diversity_rows: int = option(5, Flag("The rows of the diversity table; 0 skips it."))
    diversity_runs: int = option(5, Flag("The size of each method's set in that table."))
    include_row_values: bool = option(False, Flag("Show the example row's own values."))
    algorithm: Any = option("nsga3", Flag("MOFAE's optimiser.", "NAME"), type=str)
    encoding: str = "recipe"
    # Time differs from run to run, so an audit, which one seed must repeat, leaves it out.
    timed: bool = False

    def __post_init__(self) -> None:
        requested(self.explainers)
        check_choice("encoding", self.encoding, ENCODINGS)
        check_count("diversity_rows", self.diversity_rows, minimum=0)
        check_count("n_rows", self.n_rows, limit=MAX_ROWS)
        check_count("diversity_runs", self.diversity_runs, minimum=2, limit=MAX_RUNS)

    @property
    def settings(self) -> dict[str, Any]:
        """For the record. A background of the user's rows goes by its size."""
        names = requested(self.explainers)
        given: Any = self.background
        size = given if np.ndim(given) == 0 else f"{len(given)} given rows"
        shown = {"explainers": "default" if names is None else list(names)}
        return shown if names == {} else vars(self) | shown | {"background": size, "timed": None}

    @property
    def wanted(self) -> bool:
        return requested(self.explainers) != {}
