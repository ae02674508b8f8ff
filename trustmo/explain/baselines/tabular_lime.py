"""LIME from the lime package, on the model's original columns."""

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.seeds import seeded_global_state, stream
from trustmo.explain.coding import Codebook, as_quantities
from trustmo.explain.setting import Setting

_MOST_DATA_ROWS = 5_000


class TabularLime:
    """LIME sees each value's state: its quartile, its category, or that it is missing.

    That is lime's default, but lime's own binning rejects text and puts gaps in the top quartile.
    A sampled state becomes a real value of that state, so the model gets only valid inputs.
    """

    def __init__(self, setting: Setting) -> None:
        self.model = setting.model
        order = stream(setting.seed, "lime data").permutation(len(setting.data))
        self.data = setting.data.iloc[order[:_MOST_DATA_ROWS]]

    def __call__(self, rows: pd.DataFrame, target: int, seed: int) -> Floats:
        book, (data, own) = Codebook.of(self.data, rows)
        to_state = [_states(levels, data[:, j]) for j, levels in enumerate(book.levels)]
        data_states, row_states = (
            np.column_stack([states[codes[:, j]] for j, states in enumerate(to_state)])
            for codes in (data, own)
        )
        by_state = np.argsort(data_states, axis=0, kind="stable")
        ordered = np.take_along_axis(data_states, by_state, axis=0)
        n_features = data.shape[1]

        def realised(states: Floats, row: Ints) -> Floats:
            draws = stream(seed, "lime values").random(states.shape)
            mixed = np.tile(row, (len(states), 1))
            # The first sample is the row itself.
            for j in range(n_features):
                start = np.searchsorted(ordered[:, j], states[1:, j], "left")
                end = np.searchsorted(ordered[:, j], states[1:, j], "right")
                drawn = start + (draws[1:, j] * (end - start)).astype(int)
                mixed[1:, j] = data[by_state[drawn, j], j]
            return book.outputs(self.model, mixed)[:, target]

        found = np.zeros(own.shape)
        with seeded_global_state(seed):
            from lime.lime_tabular import LimeTabularExplainer

            generator = np.random.RandomState()
            explainer = LimeTabularExplainer(
                data_states.astype(float),
                mode="regression",
                categorical_features=range(n_features),
                discretize_continuous=False,
                feature_selection="none",
                random_state=generator,
            )
            for i, row in enumerate(own):
                # lime's results otherwise depend on the order of the calls.
                generator.seed(seed)
                explanation = explainer.explain_instance(
                    row_states[i].astype(float),
                    lambda states, row=row: realised(states, row),
                    num_features=n_features,
                )
                # In regression mode, entry 0 has its signs flipped.
                for feature, weight in explanation.local_exp[1]:
                    found[i, feature] = weight
        return np.where((data_states[:, None] == row_states).all(axis=0), 0.0, found)


def _states(levels: pd.Series, codes: Ints) -> Ints:
    values = as_quantities(levels)
    if values is None or np.isnan(values[codes]).all():
        return np.arange(len(levels))
    present = values[codes][~np.isnan(values[codes])]
    if len(np.unique(present)) <= 4:
        # Quartiles would merge the two values of a flag that is mostly set.
        return np.arange(len(levels))
    edges = np.unique(np.percentile(present, [25, 50, 75]))
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
