"""Runs a user's own explainer and checks what it returns."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError, TrustmoError
from trustmo.core.rows import is_frame
from trustmo.core.seeds import seeded_global_state
from trustmo.core.text import quoted
from trustmo.explain.setting import Setting


class CustomExplainer:
    """Calls `function(predict, rows, background)`, with the global generators seeded."""

    def __init__(self, name: str, function: Callable[..., Any], setting: Setting) -> None:
        self.name, self.function = name, function
        self.model, self.background = setting.model, setting.background
        self.class_varies = setting.target is None and len(np.unique(setting.classes)) > 1

    def __call__(self, rows: pd.DataFrame, target: int, seed: int) -> Floats:
        asked = False

        def predict(table: Any) -> Floats:
            nonlocal asked
            asked = True
            if not is_frame(table):
                table = pd.DataFrame(np.atleast_2d(table), columns=rows.columns).infer_objects()
            return self.model.outputs(table)[:, target]

        rows = rows.reset_index(drop=True)
        try:
            with seeded_global_state(seed):
                returned = self.function(predict, rows.copy(), self.background.copy())
            if self.class_varies and not asked:
                warnings.warn(
                    f"The explainer {self.name!r} never calls predict, so it cannot know that each "
                    "row's own predicted class is explained. Pass target, the class that it explains.",
                    stacklevel=1,
                )
            return self._checked(returned, rows)
        except TrustmoError:
            raise
        except Exception as error:
            raise InputError(
                f"The explainer {self.name!r} failed: {type(error).__name__}: {error}. It is "
                "called as explainer(predict, rows, background), and must return rows × features."
            ) from error

    def _checked(self, returned: Any, rows: pd.DataFrame) -> Floats:
        if isinstance(returned, pd.DataFrame) and not isinstance(returned.columns, pd.RangeIndex):
            if missing := [name for name in rows.columns if name not in returned.columns]:
                raise InputError(f"The explainer {self.name!r} gave nothing for {quoted(missing)}.")
            returned = returned[list(rows.columns)]
        if isinstance(returned, pd.DataFrame) and returned.index.sort_values().equals(rows.index):
            returned = returned.sort_index()
        values = np.asarray(getattr(returned, "values", returned), dtype=float)
        if values.shape != rows.shape:
            raise InputError(
                f"The explainer {self.name!r} must return one value for each row and feature, "
                f"which is shape {rows.shape}, but returned shape {values.shape}."
            )
        if not np.isfinite(values).all():
            raise InputError(f"The explainer {self.name!r} returned NaN or an infinite value.")
        return values
