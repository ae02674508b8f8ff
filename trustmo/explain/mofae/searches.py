"""The two searches: for one row's front, and for one recipe over many rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.seeds import child_seed
from trustmo.explain.context import ExplanationContext
from trustmo.explain.least_squares import in_output_units
from trustmo.explain.mofae.engine import Engine, Solutions
from trustmo.explain.mofae.gains import Gains
from trustmo.explain.mofae.recipes import Recipes, default_recipe
from trustmo.explain.mofae.vectors import Vectors
from trustmo.explain.neighbourhoods import Neighbourhoods
from trustmo.optimize.runner import Budget
from trustmo.optimize.selection import diverse_subset
from trustmo.parallel.workers import Workers, one_thread

# A recipe is scored on all its rows in every generation, so the time grows with their number.
FIT_ROWS = 100

ROW_BUDGET = Budget(generations=30, patience=5)
RECIPE_BUDGET = Budget(generations=40, patience=10)
# An archive holds many near-copies; this many cover it evenly.
_MOST_SOLUTIONS = 100
_ROWS_A_STEP = 25


@dataclass(frozen=True)
class RowSearch:
    """`attributions[solution, feature]` are in the units of the model's output."""

    solutions: Solutions
    attributions: Floats


def search_row(
    engine: Engine,
    neighbourhood: Neighbourhoods,
    fitted: Floats,
    seed: int,
    rivals: Sequence[Floats] = (),
    workers: Workers | None = None,
) -> RowSearch:
    encoding = Vectors(fitted) if engine.encoding == "vector" else Gains(fitted, rivals)
    found = engine.run(encoding, neighbourhood, child_seed(seed, "row search"), ROW_BUDGET, workers)
    solutions = found[_spread(found)]
    own = encoding.attributions(solutions.genes, np.array([0]))[:, 0, 0]
    return RowSearch(solutions, in_output_units(own, fitted[0, 0]))


@dataclass(frozen=True)
class RecipeSearch:
    """`lengths` is the mean number of features that each recipe keeps, over `n_rows` rows."""

    solutions: Solutions
    lengths: Floats
    default: int
    n_rows: int


def search_recipes(
    engine: Engine, context: ExplanationContext, rows: pd.DataFrame, workers: Workers
) -> RecipeSearch:
    """Under a time limit, the recipes are evolved on as many rows as there is time to probe."""
    batches = workers.batches(len(rows), _ROWS_A_STEP, context.seed)
    steps = [partial(_tabulated, context, rows.iloc[batch]) for batch in batches]
    probed = workers.run("Probing rows for MOFAE's recipe", steps, optional=True)
    neighbourhoods, fitted = zip(*probed, strict=True)
    with one_thread():
        return _evolved(
            engine, Neighbourhoods.joined(neighbourhoods), np.vstack(fitted), context.seed, workers
        )


def _tabulated(context: ExplanationContext, rows: pd.DataFrame) -> tuple[Neighbourhoods, Floats]:
    neighbourhoods = Neighbourhoods.of(context, rows)
    return neighbourhoods, neighbourhoods.least_squares(context)


def _evolved(
    engine: Engine, neighbourhoods: Neighbourhoods, fitted: Floats, seed: int, workers: Workers
) -> RecipeSearch:
    encoding = Recipes(fitted, neighbourhoods.search)
    found = engine.run(
        encoding, neighbourhoods, child_seed(seed, "recipe search"), RECIPE_BUDGET, workers
    )
    default = default_recipe(found)
    kept = np.union1d(_spread(found), [default])
    own = encoding.attributions(found.genes[kept], np.array([0]))[:, :, 0]
    lengths = np.count_nonzero(own, axis=-1).mean(axis=1)
    return RecipeSearch(
        found[kept], lengths, int(np.searchsorted(kept, default)), len(neighbourhoods)
    )


def _spread(solutions: Solutions) -> np.ndarray:
    return np.sort(diverse_subset(np.nan_to_num(solutions.searched), _MOST_SOLUTIONS))
