"""Attributions for many rows, in the user's own columns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError
from trustmo.core.seeds import preserved_global_state
from trustmo.core.text import counted

if TYPE_CHECKING:
    import shap

REMAINDER = "(remainder)"


@dataclass(frozen=True, repr=False)
class Attributions:
    """The result of `Explainer.explain` and of `MOFAE.explain`.

    Attributes
    ----------
    values : DataFrame
        A row for each explained row and a column for each feature, in the units of the output.
    data : DataFrame
        The explained rows.
    outputs : Series
        The model's output that is explained, for each row.
    targets : Series or None
        The class that each row's output refers to; None for a regression.
    base_values : Series or None
        That output's mean over the background.
    unit : str
        The scale of the output, such as "log-odds" or "probability".
    exact : bool
        Whether the values come from a closed form.

    Examples
    --------
    >>> import trustmo as tm
    >>> X, _ = tm.datasets.load_iris(return_X_y=True)
    >>> X = X.set_axis(["a", "b", "c", "d"], axis=1)
    >>> mofae = tm.MOFAE(lambda rows: 3 * rows.a + rows.b, X, task="regression")
    >>> explained = mofae.fit(X.head(5)).explain(X.head(2))
    >>> explained.outputs.round(1).tolist()
    [18.8, 17.7]
    >>> explained.values["c"].tolist()
    [0.0, 0.0]
    """

    values: pd.DataFrame
    data: pd.DataFrame
    outputs: pd.Series
    targets: pd.Series | None
    base_values: pd.Series | None = None
    # The same rows explained for one class, where each row here has its own.
    _one_class: "Attributions | None" = None
    unit: str = ""
    exact: bool = False
    # Whether the values add up to the output less the base value.
    _complete: bool = False

    def to_shap(self) -> "shap.Explanation":
        """A `shap.Explanation` of one class for all rows, for shap's own plots.

        The class is the `target` or, with none, the model's last, which of two is the positive
        one; `output_names` holds it. An `Explainer` needs a `target` for rows of several predicted
        classes out of three or more. The base value is the mean output over the background.
        MOFAE's attributions leave small effects out, so a last column, "(remainder)", holds the rest
        of the output, and a waterfall ends at the true one. `data` is numeric, with codes for
        text, and `display_data` holds the rows as they are.

        Returns
        -------
        shap.Explanation
            Rows × features, and any remainder.
        """
        if self._one_class is not None:
            return self._one_class.to_shap()
        if self.targets is not None and self.targets.nunique() > 1:
            raise InputError(
                "Each row is explained for its own predicted class, and shap's plots need one "
                "class for all rows. Give the Explainer a target."
            )
        with preserved_global_state():
            import shap

        outputs, values = self.outputs.to_numpy(), self.values.to_numpy()
        base = np.full(len(outputs), outputs.mean())
        if self.base_values is not None:
            base = self.base_values.to_numpy()
        rest = [] if self._complete else [outputs - base - values.sum(axis=1)]
        numbers = [_as_numbers(column) for _, column in self.data.items()]
        explanation = shap.Explanation(
            values=np.column_stack([values, *rest]),
            base_values=base,
            data=np.column_stack([*numbers, *rest]),
            display_data=np.column_stack([self.data.astype(object).to_numpy(), *rest]),
            feature_names=[*map(str, self.values.columns), *(REMAINDER for _ in rest)],
        )
        if self.targets is not None:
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
