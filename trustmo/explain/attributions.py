"""Attributions for many rows, in the user's own columns."""

import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd

from trustmo.core.seeds import preserved_global_state
from trustmo.core.text import counted


@dataclass(frozen=True, repr=False)
class Attributions:
    """`values` has a row for each explained row, in the units of the model's output.

    `outputs` holds the explained output, and `targets` the class that it refers to, if any.
    """

    values: pd.DataFrame
    data: pd.DataFrame
    outputs: pd.Series
    targets: pd.Series | None

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for shap's own plots.

        These attributions leave small effects out, so each row's base value is its output minus
        their sum. A waterfall then ends at the true output. For plots of many rows, explain one
        class: see `target` in `MOFAE`.
        """
        if self.targets is not None and self.targets.nunique() > 1:
            warnings.warn(
                "Each row explains its own predicted class, so in a plot of many rows the signs "
                "will be mixed. Pass target to MOFAE to explain one class.",
                stacklevel=2,
            )
        with preserved_global_state():
            import shap

        return shap.Explanation(
            values=self.values.to_numpy(),
            base_values=(self.outputs.to_numpy() - self.values.sum(axis=1).to_numpy()),
            data=self.data.to_numpy(),
            feature_names=[str(name) for name in self.values.columns],
        )

    def __repr__(self) -> str:
        n_rows, n_features = self.values.shape
        return f"<Attributions of {counted(n_rows, 'row')} to {n_features} features: see .values>"
