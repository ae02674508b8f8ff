"""What a comparison will run, checked before any long work."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.errors import LimitError, TrustmoError, described
from trustmo.core.validation import check_choice, check_count
from trustmo.explain.baselines.custom import CustomExplainer
from trustmo.explain.baselines.registry import Lineup, line_up, requested
from trustmo.explain.context import ExplanationContext
from trustmo.explain.methods import ENCODINGS
from trustmo.models.model import Model

MAX_ROWS = 2_000
MAX_RUNS = 100


@dataclass(frozen=True)
class ComparisonOptions:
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


@dataclass(frozen=True)
class Plan:
    options: ComparisonOptions
    context: ExplanationContext
    lineup: Lineup
    errors: dict[str, str]

    @classmethod
    def of(cls, options: ComparisonOptions, model: Model, table: pd.DataFrame, seed: int) -> "Plan":
        # Here, so that an audit of fairness alone does not load pymoo.
        from trustmo.optimize.algorithms.registry import checked_algorithm

        checked_algorithm(options.algorithm)
        context = ExplanationContext.of(model, table, options.background, options.target, seed)
        lineup = line_up(requested(options.explainers), context)
        errors = {}
        for name, explain in lineup.baselines.items():
            try:
                if isinstance(explain, CustomExplainer):
                    explain.try_out(context)
            except TrustmoError as error:
                errors[name] = described(error)
        working = {
            name: explain for name, explain in lineup.baselines.items() if name not in errors
        }
        fixed = [e.fixed_class for e in working.values() if isinstance(e, CustomExplainer)]
        if len(model.classes or ()) > 2:
            # Of three or more classes, one's attributions do not give another's, so all follow.
            target = next((index for index in fixed if index is not None), context.target)
            context = replace(context, target=target)
        return cls(options, context, replace(lineup, baselines=working), errors)

    @property
    def with_mofae(self) -> bool:
        return "mofae" in self.lineup.names
