"""KernelSHAP from the shap package, on the model's original columns."""

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.coding import Codebook
from trustmo.core.seeds import seeded_global_state
from trustmo.explain.setting import Setting


class KernelShap:
    def __init__(self, setting: Setting) -> None:
        self.model, self.background = setting.model, setting.background

    def __call__(self, rows: pd.DataFrame, target: int, seed: int) -> Floats:
        return np.array([self._explain(rows.iloc[[i]], target, seed) for i in range(len(rows))])

    def _explain(self, row: pd.DataFrame, target: int, seed: int) -> Floats:
        # Codes, because shap takes only numbers, and treats values that are merely close as equal.
        book, (background, codes) = Codebook.of(self.background, row)

        def predict(mixed: Floats) -> Floats:
            return book.outputs(self.model, mixed.astype(np.int32))[:, target]

        # Every row gets the same samples, which keeps their noise out of the sensitivity.
        with seeded_global_state(seed):
            import shap

            explainer = shap.KernelExplainer(predict, background.astype(float))
            # By default shap keeps ten features and zeroes the rest.
            return explainer.shap_values(codes[0].astype(float), l1_reg=False, silent=True)
