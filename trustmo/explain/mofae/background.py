"""Evolves the recipe of an `Explainer`, which has only its background to learn from."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints, defined_mean
from trustmo.core.errors import LimitError
from trustmo.core.seeds import stream
from trustmo.explain.mofae.engine import Engine
from trustmo.explain.mofae.recipes import cautious_recipe
from trustmo.explain.mofae.samples import Sample
from trustmo.explain.mofae.searches import evolve_recipes
from trustmo.explain.neighbourhoods import with_neighbours
from trustmo.explain.structure.base import ValueFunction
from trustmo.explain.structure.calls import MAX_FEATURES
from trustmo.models.model import Model
from trustmo.parallel.workers import one_thread

# The rows to evolve it on, by whether the model is exact. Each costs as much as explaining twelve.
_FIT_ROWS = {True: 200, False: 50}
# Fewer rows than this say too little about the next.
_FEWEST_ROWS = 10
_MOST_NEIGHBOUR_ROWS = 2_000


def background_recipe(
    model: Model,
    values: ValueFunction,
    background: pd.DataFrame,
    targets_of: Callable[[pd.DataFrame], Ints],
    seed: int,
) -> Floats:
    """The simplest recipe that keeps 99% of the faithfulness of Shapley values.

    Where those are not exact, the least-squares attribution stands in for them.
    """
    n_features = background.shape[1]
    if n_features > MAX_FEATURES:
        raise LimitError(
            f"The model takes {n_features:,} features, and MOFAE is limited to {MAX_FEATURES}."
        )
    if len(background) < _FEWEST_ROWS:
        return cautious_recipe(n_features)
    rng = stream(seed, "recipe rows")
    data = background.iloc[_drawn(len(background), _MOST_NEIGHBOUR_ROWS, rng)]
    classes, chosen = model.decisions(data), _drawn(len(data), _FIT_ROWS[values.exact], rng)
    rows = data.iloc[chosen]
    table, distances = with_neighbours(data, classes, rows, classes[chosen])
    targets = targets_of(rows)
    with one_thread():
        sample = Sample.of(values, table, targets, distances, seed)
        reference = sample.search.faithfulness(sample.fitted[:, 0])
        if (
            np.isfinite(reference[~pd.DataFrame(sample.fitted[:, 0]).duplicated()]).sum()
            < _FEWEST_ROWS
        ):
            return cautious_recipe(n_features)
        if values.exact:
            shapley = sample.search.faithfulness(values.shapley(rows, targets))
            # No recipe can keep up with a reference that beats its start.
            if defined_mean(shapley) < defined_mean(reference):
                reference = shapley
        found = evolve_recipes(Engine(model.columns), sample, reference, seed)
    return found.solutions.genes[found.default]


def _drawn(n_rows: int, most: int, rng: np.random.Generator) -> Ints:
    return np.sort(rng.permutation(n_rows)[:most])
