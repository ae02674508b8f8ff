"""Which explainers are compared, and on how many rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from trustmo.core.labels import Label
from trustmo.core.options import Flag, Names, Options, Word, option
from trustmo.core.types import TableLike
from trustmo.core.validation import check_choice, check_count
from trustmo.explain.methods import ENCODINGS
from trustmo.explain.selection import requested
from trustmo.explain.structure.base import Output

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
    n_rows: int | None = option(
        None, Flag("How many rows the explainers are compared on; by default, by the model.")
    )
    background: int | TableLike | None = option(
        None,
        Flag("How many rows stand in for removed features; by default, by the model."),
        type=int | None,
    )
    output: Output | None = option(
        None, Flag("The unit to explain; by default, the one in which the model is exact.")
    )
    target: Label | None = option(
        None,
        Flag("The class to explain, in place of each row's predicted one.", "LABEL"),
        key="explained_class",
        type=Word | None,
    )
    front_rows: int | None = option(None, Flag("The rows for which MOFAE searches a whole front."))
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
        check_choice("output", self.output, (None, *get_args(Output)))
        for name in ("n_rows", "front_rows"):
            if (count := getattr(self, name)) is not None:
                check_count(name, count, limit=MAX_ROWS)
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
