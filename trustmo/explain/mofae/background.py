"""Evolves the recipe of an `Explainer`, which has only its background to learn from."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints, defined_mean
from trustmo.core.codebook import Codebook
from trustmo.core.errors import LimitError
from trustmo.core.seeds import stream
from trustmo.explain.mofae.engine import Engine
from trustmo.explain.mofae.recipes import Recipes, cautious_recipe
from trustmo.explain.mofae.samples import Sample
from trustmo.explain.mofae.searches import evolve_recipes
from trustmo.explain.neighbourhoods import with_neighbours
from trustmo.explain.neighbours import N_NEIGHBOURS, nearest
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
    data = background.iloc[np.sort(rng.permutation(len(background))[:_MOST_NEIGHBOUR_ROWS])]
    classes = model.decisions(data)
    rows = _new_rows(data, classes, _FIT_ROWS[values.exact], rng)
    table, distances = with_neighbours(data, classes, rows, model.decisions(rows))
    targets = targets_of(rows)
    with one_thread():
        sample = Sample.of(values, table, targets, distances, seed)
        reference = sample.search.faithfulness(sample.fitted[:, 0])
        if len(np.unique(sample.fitted[np.isfinite(reference), 0], axis=0)) < _FEWEST_ROWS:
            return cautious_recipe(n_features)
        if values.exact:
            shapley = sample.search.faithfulness(values.shapley(rows, targets))
            # No recipe can keep up with a reference that beats its start.
            if defined_mean(shapley) < defined_mean(reference):
                reference = shapley
        encoding = Recipes(sample.fitted, sample.search, reference)
        _, default = evolve_recipes(Engine(model.columns), encoding, seed)
        return encoding.expanded(default[None])[0]


def _new_rows(
    data: pd.DataFrame, classes: Ints, count: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Rows that each take about half of their values from a near neighbour.

    The background is usually training data. A model that has learnt those rows by heart behaves
    otherwise on them, and a recipe that was cut to fit there is too short for the next rows.
    """
    chosen = np.resize(rng.permutation(len(data)), count)
    positions, distances = nearest(data, classes, data.iloc[chosen], classes[chosen])
    pick = np.arange(count), rng.integers(N_NEIGHBOURS, size=count)
    partners = np.where(np.isfinite(distances[pick]), positions[pick], chosen)
    book, (codes,) = Codebook.of(data)
    swapped = rng.random((count, data.shape[1])) < 0.5
    return book.decode(np.where(swapped, codes[partners], codes[chosen]))
