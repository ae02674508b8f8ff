"""Which explainers are compared, and on how many rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trustmo.core.errors import LimitError
from trustmo.core.validation import check_choice, check_count
from trustmo.explain.methods import ENCODINGS
from trustmo.explain.selection import requested

MAX_ROWS = 2_000

MAX_RUNS = 100


@dataclass(frozen=True)
class ExplanationOptions:
    explainers: Any = None
    n_rows: int = 20
    background: Any = 10
    target: Any = None
    diversity_rows: int = 5
    diversity_runs: int = 5
    include_row_values: bool = False
    algorithm: Any = "nsga3"
    encoding: str = "recipe"
    # Time differs from run to run, so an audit, which one seed must repeat, leaves it out.
    timed: bool = False

    def __post_init__(self) -> None:
        requested(self.explainers)
        check_choice("encoding", self.encoding, ENCODINGS)
        check_count("diversity_rows", self.diversity_rows, minimum=0)
        for name, least, most in (("n_rows", 1, MAX_ROWS), ("diversity_runs", 2, MAX_RUNS)):
            if check_count(name, getattr(self, name), least) > most:
                raise LimitError(f"{name} is {getattr(self, name):,}, and the limit is {most:,}.")

    @property
    def settings(self) -> dict[str, Any]:
        """For the record. A background of the user's rows goes by its size."""
        names = requested(self.explainers)
        size = (
            self.background
            if np.ndim(self.background) == 0
            else f"{len(self.background)} given rows"
        )
        shown = {"explainers": "default" if names is None else list(names)}
        return shown if names == {} else vars(self) | shown | {"background": size, "timed": None}

    @property
    def wanted(self) -> bool:
        return requested(self.explainers) != {}
