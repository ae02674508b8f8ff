"""Attributions for many rows, in the user's own columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.seeds import preserved_global_state
from trustmo.core.text import counted

REMAINDER = "(remainder)"


@dataclass(frozen=True, repr=False)
class Attributions:
    """`values` has a row for each explained row, in the units of the model's output.

    `outputs` holds the explained output, and `targets` the class that it refers to, if any.
    `base_values` holds that output's mean over the background.
    """

    values: pd.DataFrame
    data: pd.DataFrame
    outputs: pd.Series
    targets: pd.Series | None
    base_values: pd.Series | None = None
    # The same rows explained for one class, where each row here has its own.
    _one_class: "Attributions | None" = None

    def to_shap(self) -> Any:
        """A `shap.Explanation` of one class for all rows, for shap's own plots.

        The class is MOFAE's `target` or, with none, the model's last, which of two is the positive
        one; `output_names` holds it. The base value is the mean output over the background.
        These attributions leave small effects out, so a last column, "(remainder)", holds the rest
        of the output, and a waterfall ends at the true one. `data` is numeric, with codes for
        text, and `display_data` holds the rows as they are.
        """
        if self._one_class is not None:
            return self._one_class.to_shap()
        with preserved_global_state():
            import shap

        outputs, values = self.outputs.to_numpy(), self.values.to_numpy()
        base = np.full(len(outputs), outputs.mean())
        if self.base_values is not None:
            base = self.base_values.to_numpy()
        remainder = outputs - base - values.sum(axis=1)
        numbers = [_as_numbers(column) for _, column in self.data.items()]
        explanation = shap.Explanation(
            values=np.column_stack([values, remainder]),
            base_values=base,
            data=np.column_stack([*numbers, remainder]),
            display_data=np.column_stack([self.data.astype(object).to_numpy(), remainder]),
            feature_names=[*map(str, self.values.columns), REMAINDER],
        )
        if self.targets is not None and self.targets.nunique() == 1:
            explanation.output_names = str(self.targets.iloc[0])
        return explanation

    def __repr__(self) -> str:
        n_rows, n_features = self.values.shape
        return f"<Attributions of {counted(n_rows, 'row')} to {n_features} features: see .values>"


def _as_numbers(column: pd.Series) -> Floats:
    """shap's plots colour by value, and some fail on anything but floats."""
    column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    codes = pd.Categorical(column).codes
    return np.where(codes < 0, np.nan, codes)
