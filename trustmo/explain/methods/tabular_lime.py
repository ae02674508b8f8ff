"""LIME from the lime package, on the model's original columns."""

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.codebook import Codebook, as_quantities
from trustmo.core.seeds import seeded_global_state, stream
from trustmo.explain.context import ExplanationContext
from trustmo.explain.errors import foreign_code
from trustmo.explain.methods.base import Method
from trustmo.models.cache import PredictionCache


class TabularLime:
    """LIME sees each value's state: its quartile, its category, or that it is missing.

    That is lime's default, but lime's own binning rejects text and puts missing values in the top
    quartile. A sampled state becomes a real value of that state, so the model gets only valid
    inputs. Samples come from the background and the row: with the whole data, LIME scores far worse.
    """

    def __init__(self, context: ExplanationContext) -> None:
        self.model, self.background = context.model, context.background

    def __call__(self, rows: pd.DataFrame, target: int, seed: int) -> Floats:
        book, (background, own) = Codebook.of(self.background, rows)
        outputs = PredictionCache(book, self.model)
        amounts = [as_quantities(levels) for levels in book.levels]
        return np.array(
            [
                self._explain(outputs, amounts, np.vstack([row, background]), target, seed)
                for row in own
            ]
        )

    def _explain(
        self,
        outputs: PredictionCache,
        amounts: list[Floats | None],
        pool: Ints,
        target: int,
        seed: int,
    ) -> Floats:
        """The first row of `pool` is the one to explain."""
        n_features = pool.shape[1]
        states = np.column_stack([_states(amounts[j], pool[:, j]) for j in range(n_features)])
        by_state = np.argsort(states, axis=0, kind="stable")
        ordered = np.take_along_axis(states, by_state, axis=0)

        def predict(sampled: Floats) -> Floats:
            draws = stream(seed, "lime values").random(sampled.shape)
            mixed = np.empty(sampled.shape, dtype=pool.dtype)
            for j in range(n_features):
                start = np.searchsorted(ordered[:, j], sampled[:, j], "left")
                end = np.searchsorted(ordered[:, j], sampled[:, j], "right")
                mixed[:, j] = pool[
                    by_state[start + (draws[:, j] * (end - start)).astype(int), j], j
                ]
            # lime's first sample is the row itself.
            mixed[0] = pool[0]
            return outputs(mixed)[:, target]

        with seeded_global_state(seed), foreign_code():
            from lime.lime_tabular import LimeTabularExplainer

            # A new one for each row, as its results otherwise depend on the order of the calls.
            explanation = LimeTabularExplainer(
                states.astype(float),
                mode="regression",
                categorical_features=range(n_features),
                discretize_continuous=False,
                feature_selection="none",
                random_state=seed,
            ).explain_instance(states[0].astype(float), predict, num_features=n_features)
        # In regression mode, entry 0 has its signs flipped.
        weights = np.array([weight for _, weight in sorted(explanation.local_exp[1])])
        # For a constant column or a flat model, lime returns rounding noise.
        noise = np.abs(weights) <= 1e-12 * abs(explanation.predicted_value)
        return np.where((states == states[0]).all(axis=0) | noise, 0.0, weights)


def _states(amounts: Floats | None, codes: Ints) -> Ints:
    """Numbered by first appearance, so that a row's samples owe nothing to the other rows."""
    if amounts is not None:
        values = amounts[codes]
        present = values[~np.isnan(values)]
        # With few values, quartiles would merge the two of a flag that is mostly set.
        if len(np.unique(present)) > 4:
            edges = np.unique(np.percentile(present, [25, 50, 75]))
            codes = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    # The row comes last, so that the background's states get the same numbers for every row.
    return np.roll(pd.factorize(np.roll(codes, -1))[0], 1)


METHOD = Method(
    name="lime",
    title="LIME",
    meaning="A linear model fitted to random changes of the row.",
    order=30,
    varies_with_seed=True,
    build=TabularLime,
)
