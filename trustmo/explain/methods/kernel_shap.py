"""KernelSHAP from the shap package, on the model's original columns."""

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.codebook import Codebook
from trustmo.core.seeds import preserved_global_state, seeded_global_state
from trustmo.explain.context import ExplanationContext
from trustmo.explain.errors import foreign_code
from trustmo.explain.methods.base import Method
from trustmo.models.cache import PredictionCache


class KernelShap:
    def __init__(self, context: ExplanationContext) -> None:
        self.model, self.background = context.model, context.background

    def __call__(self, rows: pd.DataFrame, target: int, seed: int) -> Floats:
        # Codes, because shap takes only numbers, and treats values that are merely close as equal.
        book, (background, codes) = Codebook.of(self.background, rows)
        outputs = PredictionCache(book, self.model)
        # In one call, or shap would make one for each row.
        outputs(np.vstack([background, codes]))
        with preserved_global_state(), foreign_code():
            import shap

            explainer = shap.KernelExplainer(
                lambda mixed: outputs(mixed.astype(np.int32))[:, target], background.astype(float)
            )

        def explain(row: Floats) -> Floats:
            # Every row gets the same samples, which keeps their noise out of the sensitivity.
            with seeded_global_state(seed), foreign_code():
                # By default shap keeps ten features and zeroes the rest.
                return explainer.shap_values(row, l1_reg=False, silent=True)

        return np.array([explain(row) for row in codes.astype(float)])


METHOD = Method(
    name="shap",
    title="SHAP",
    meaning="Shapley values, estimated by KernelSHAP.",
    order=20,
    varies_with_seed=True,
    build=KernelShap,
)
