"""Runs a user's own explainer and checks what it returns."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError
from trustmo.core.labels import Label
from trustmo.core.rows import as_table, is_frame
from trustmo.core.seeds import seeded_global_state
from trustmo.core.text import quoted
from trustmo.core.types import TableLike
from trustmo.explain.context import ExplanationContext
from trustmo.explain.errors import foreign_code
from trustmo.explain.quality import unit

_HOW_CALLED = (
    ". It is called as explainer(predict, rows, background), and must return rows × features."
)
# Enough to tell which class an explainer explains, at the cost of one more call.
_SAMPLE_ROWS = 10
# By how much, in mean cosine, one class must fit better than each row's own, and than nothing.
_CLEARLY_BETTER = 0.2


class CustomExplainer:
    """Calls `function(predict, rows, background)`, with the global generators seeded.

    `fixed_class` is the class that the function explains whichever is asked for, if it has one.
    `calls_predict` says whether it did so when it was tried out.
    """

    def __init__(
        self, name: str, function: Callable[..., Any], context: ExplanationContext
    ) -> None:
        self.name, self.function = name, function
        self.model, self.background = context.explained_model, context.background
        self.fixed_class: int | None = None
        self.calls_predict = False

    def __call__(self, rows: pd.DataFrame, target: int, seed: int) -> Floats:
        values, *_ = self._run(rows, target, seed)
        if self.fixed_class in (None, target):
            return values
        if len(self.model.classes or ()) == 2:
            # What speaks for one of two classes speaks against the other.
            return -values
        raise InputError(
            f"The explainer {self.name!r} explains the class {self.fixed_label!r} for every row. "
            f"Pass target={self.fixed_label!r}, and compare it with explainers of that class."
        )

    @property
    def fixed_label(self) -> Label | None:
        return None if self.fixed_class is None else (self.model.classes or ())[self.fixed_class]

    def try_out(self, context: ExplanationContext) -> None:
        """Raise its errors early, and find `fixed_class` where the user named no target."""
        target = int(context.targets(context.classes)[0])
        _, self.calls_predict, by_class = self._run(context.data.head(2), target, context.seed)
        follows_target = self.calls_predict or by_class
        if not follows_target and context.target is None and context.model.classes is not None:
            self.fixed_class = self._best_fitting_class(context)

    def _best_fitting_class(self, context: ExplanationContext) -> int | None:
        """The class whose least-squares attributions its own resemble, on rows of every class."""
        sample = context.across_classes()[:_SAMPLE_ROWS]
        rows, predicted = context.data.iloc[sample], context.classes[sample]
        n_classes = len(context.model.classes or ())
        values, *_ = self._run(rows, int(predicted[0]), context.seed)
        fitted = context.least_squares(
            rows.iloc[np.repeat(np.arange(len(rows)), n_classes)],
            np.tile(np.arange(n_classes), len(rows)),
        ).reshape(len(rows), n_classes, -1)
        cosines = (unit(fitted) * unit(values)[:, None]).sum(axis=-1)
        by_class, own = cosines.mean(axis=0), cosines[np.arange(len(rows)), predicted].mean()
        return int(by_class.argmax()) if by_class.max() > max(own, 0) + _CLEARLY_BETTER else None

    def _run(self, rows: pd.DataFrame, target: int, seed: int) -> tuple[Floats, bool, bool]:
        """The attributions, whether `predict` was called, and whether each class got its own."""
        asked = False
        users_code = partial(foreign_code, f"The explainer {self.name!r} failed: ", _HOW_CALLED)

        def predict(table: TableLike) -> Floats:
            nonlocal asked
            asked = True
            if not is_frame(table):
                with users_code():
                    array = np.atleast_2d(np.asarray(table))
                    table = pd.DataFrame(array, columns=rows.columns).infer_objects()
            return self.model.outputs(as_table(table, "The table passed to predict"))[:, target]

        rows = rows.reset_index(drop=True)
        with seeded_global_state(seed), users_code():
            returned = self.function(predict, rows.copy(), self.background.copy())
        returned = self._aligned(returned, rows)
        with users_code():
            values = np.asarray(getattr(returned, "values", returned), dtype=float)
        self._check(values, rows)
        return (values[..., target], asked, True) if values.ndim == 3 else (values, asked, False)

    def _aligned(self, returned: TableLike, rows: pd.DataFrame) -> TableLike:
        """A returned DataFrame with its rows and columns in the order of `rows`."""
        if isinstance(returned, pd.DataFrame) and not isinstance(returned.columns, pd.RangeIndex):
            if missing := [name for name in rows.columns if name not in returned.columns]:
                raise InputError(f"The explainer {self.name!r} gave nothing for {quoted(missing)}.")
            returned = returned[list(rows.columns)]
        if isinstance(returned, pd.DataFrame) and set(returned.index) == set(rows.index):
            return returned.sort_index()
        return returned

    def _check(self, values: Floats, rows: pd.DataFrame) -> None:
        # For a forest, shap gives a value for each class too.
        if values.shape not in (rows.shape, (*rows.shape, len(self.model.classes or ()))):
            raise InputError(
                f"The explainer {self.name!r} must return one value for each row and feature, "
                f"which is shape {rows.shape}, but returned shape {values.shape}."
            )
        if not np.isfinite(values).all():
            raise InputError(f"The explainer {self.name!r} returned NaN or an infinite value.")
