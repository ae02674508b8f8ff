"""SHAP: exact where the model's structure allows, and otherwise the shap package's KernelSHAP."""

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats
from trustmo.core.codebook import Codebook
from trustmo.core.seeds import seeded_global_state
from trustmo.explain.context import ExplanationContext
from trustmo.explain.errors import foreign_code
from trustmo.explain.methods.base import Method
from trustmo.measures.qualities import Described

# shap keeps a few numbers for each row and sample, so this bounds memory.
_ROWS_AT_ONCE = 250


class ExactShap:
    def __init__(self, context: ExplanationContext) -> None:
        self.values = context.values

    def __call__(self, rows: pd.DataFrame, target: int, seed: int) -> Floats:
        return self.values.shapley(rows, np.full(len(rows), target))


class KernelShap:
    """shap samples the subsets and fits the values, and the value function removes the features.

    Every row gets the same subsets, which keeps their noise out of the sensitivity. So rows are
    passed to shap as the outputs of one function of the subset, and it samples once for them all.
    """

    def __init__(self, context: ExplanationContext) -> None:
        self.values, self.background = context.values, context.background

    def __call__(self, rows: pd.DataFrame, target: int, seed: int) -> Floats:
        _, (background, codes) = Codebook.of(self.background, rows)
        # As in shap, a feature that the whole background shares with the row is left out.
        varying = (codes != background[0]) | (background != background[0]).any(axis=0)
        found = np.zeros(rows.shape)
        for features in np.unique(varying[varying.any(axis=1)], axis=0):
            alike = np.flatnonzero((varying == features).all(axis=1))
            for part in np.split(alike, range(_ROWS_AT_ONCE, len(alike), _ROWS_AT_ONCE)):
                found[np.ix_(part, features)] = self._fit(rows.iloc[part], features, target, seed)
        return found

    def _fit(self, rows: pd.DataFrame, features: Bools, target: int, seed: int) -> Floats:
        def outputs(kept: Floats) -> Floats:
            removed = np.zeros((len(kept), len(features)), dtype=bool)
            removed[:, features] = kept == 0
            if not removed.any():
                return np.zeros((len(kept), len(rows)))
            return -self.values.mean_drops(rows, np.full(len(rows), target), removed).T

        whole = np.ones(features.sum())
        with seeded_global_state(seed), foreign_code():
            import shap

            explainer = shap.KernelExplainer(outputs, 0 * whole[None])
            # By default shap keeps ten features and zeroes the rest.
            values = explainer.shap_values(whole, l1_reg=False, silent=True)
        return values.reshape(len(whole), len(rows)).T


def _exact_form(context: ExplanationContext) -> Described | None:
    if not context.values.exact:
        return None
    if context.is_trees:
        return Described("TreeSHAP", "Exact interventional Shapley values, read from the trees.")
    return Described("Linear SHAP", "Exact Shapley values, read from the coefficients.")


METHOD = Method(
    name="shap",
    title="SHAP",
    meaning="Shapley values, estimated by KernelSHAP.",
    order=20,
    varies_with_seed=True,
    build=lambda context: (ExactShap if context.values.exact else KernelShap)(context),
    exact_form=_exact_form,
)
