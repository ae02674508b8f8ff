"""Attributions for every row, by the model's structure where that can be read."""

import warnings
from copy import copy
from typing import Literal, get_args

import numpy as np
import pandas as pd
from joblib import effective_n_jobs

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import InputError, InputTypeError, LimitError
from trustmo.core.labels import Label
from trustmo.core.rows import is_frame
from trustmo.core.seeds import preserved_global_state, resolve_seed
from trustmo.core.text import quoted
from trustmo.core.types import ModelLike, TableLike
from trustmo.core.validation import check_choice, check_jobs
from trustmo.explain.attributions import Attributions
from trustmo.explain.context import conformed, target_index
from trustmo.explain.errors import NotApplicable
from trustmo.explain.fingerprint import Fingerprint
from trustmo.explain.mofae.recipes import shortened
from trustmo.explain.structure.base import Output, ValueFunction
from trustmo.explain.structure.build import by_model_calls, value_function
from trustmo.models.feeding import table_for
from trustmo.models.model import Model
from trustmo.models.wrapping import Task, declared_kind, wrap_model
from trustmo.parallel.workers import one_thread

Method = Literal["shapley", "mofae"]

MAX_BACKGROUND = 200_000
# Rows are explained in blocks of this many cells, which bounds memory.
_BLOCK_CELLS = 2**20


class Explainer:
    """Shapley values or MOFAE's attributions for any model, in your own columns.

    Trees and linear models, alone or in a Pipeline, are explained exactly from their structure, at
    several times the cost of predicting. Any other model is called on mixed rows.

    Parameters
    ----------
    model : estimator, Booster, path or callable
        As in `audit`.
    background : DataFrame or array
        The rows whose values stand in for removed features. A closed form uses all of them, and
        thousands cost little more than a hundred. Model calls sample a large background.
    method : {"shapley", "mofae"}
        Interventional Shapley values, or shorter attributions that are about as faithful.
    output : {"margin", "probability"}, optional
        What to explain. By default it is the unit in which the model is exact: the margin of a
        booster or a linear model, and the probability of a forest.
    target : label, optional
        The class whose output is explained. By default it is the second of two classes, or with
        more classes each row's predicted one.
    task : {"classification", "regression"}, optional
        For a function that returns one number a row, where that could mean either.
    random_state : int or None
        Seeds MOFAE's search and any sampling. Exact Shapley values do not depend on it.
    n_jobs : int
        Threads; -1 uses every core. The result is the same for any number.

    Examples
    --------
    >>> import trustmo as tm
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> X = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    >>> explainer = tm.Explainer(DecisionTreeRegressor().fit(X, 8 * X.a * X.b), X)
    >>> explainer.exact
    True
    >>> explainer.explain(X.tail(1)).values
         a    b
    3  3.0  3.0
    """

    def __init__(
        self,
        model: ModelLike,
        background: TableLike,
        method: Method = "shapley",
        output: Output | None = None,
        target: Label | None = None,
        *,
        task: Task | None = None,
        random_state: int | None = 0,
        n_jobs: int = -1,
    ) -> None:
        check_choice("method", method, get_args(Method))
        check_choice("output", output, (None, *get_args(Output)))
        if isinstance(background, int):
            raise InputTypeError(
                f"background must hold rows, such as X_train, but got {background}."
            )
        n_threads = effective_n_jobs(check_jobs(n_jobs))
        self._output, self._seed = output, resolve_seed(random_state)
        with preserved_global_state():
            table = table_for(model, background, "background")
            if len(table) > MAX_BACKGROUND:
                raise LimitError(
                    f"background has {len(table):,} rows, and the limit is {MAX_BACKGROUND:,}. "
                    "Pass a sample."
                )
            self._model = wrap_model(model, background, task=task)
            if task is None:
                _refuse_a_guess(self._model, table, output, target)
            if output == "probability" and self._model.kind != "probability":
                raise InputError("output is 'probability', but the model gives no probabilities.")
            if output == "margin" and self._model.kind == "decision":
                raise InputError("output is 'margin', but the model gives only labels.")
            self._target = target_index(self._model, target)
            self._columns, self._background = table.columns, table[list(self._model.columns)]
            self._values = value_function(
                self._model, self._background, output, self._seed, n_threads
            )
            self._method, self._fingerprint = method, Fingerprint(self._model, self._background)
            if method == "mofae":
                # Here, so that Shapley values do not load pymoo.
                from trustmo.explain.mofae.background import background_recipe

                self._recipe = background_recipe(
                    self._model, self._values, self._background, self._targets, self._seed
                )

    @property
    def exact(self) -> bool:
        """Whether a closed form is used. If not, `note` says why."""
        return self._values.exact

    @property
    def unit(self) -> str:
        """The scale of the attributions, such as "log-odds" or "probability"."""
        return self._values.unit

    @property
    def note(self) -> str:
        """Why the model has to be called on mixed rows; empty where it need not be."""
        return self._values.note

    def explain(self, X: TableLike) -> Attributions:
        """Explain each row. A row's result does not depend on the other rows.

        Each row's output is checked against the model's own. If one differs, a warning says so,
        and this explainer calls the model from then on. A model that was refitted is refused.

        Parameters
        ----------
        X : DataFrame or array
            The rows to explain.

        Returns
        -------
        Attributions
            A value for each row and column, with `base_values`, `outputs` and `to_shap()`.
        """
        rows = self._rows(X)
        with preserved_global_state():
            self._fingerprint.check()
            values = self._values
            try:
                # A closed form adapts to the rows that it meets, which no other thread may see.
                return self._explained(copy(values) if values.exact else values, rows)
            except NotApplicable as reason:
                note = str(reason)
            # The same unit as before, whatever the default for model calls would be.
            output = self._output or ("probability" if values.unit == "probability" else "margin")
            values = by_model_calls(self._model, self._background, output, self._seed, note)
            explained = self._explained(values, rows)
            self._values = values
        warnings.warn(
            f"The attributions are estimates from model calls, since {note}.", stacklevel=2
        )
        return explained

    def _rows(self, X: TableLike) -> pd.DataFrame:
        rows = conformed(self._model, X, "X", self._columns, self._background)
        named = is_frame(X) or isinstance(X, dict | pd.Series)
        own = self._background.columns
        if not named and len(own) == len(self._columns) and list(own) != list(self._columns):
            raise InputError(
                f"X does not name its columns, and could be in the model's order, {quoted(own)}, "
                f"or in the background's, {quoted(self._columns)}. Pass a DataFrame."
            )
        return rows

    def _explained(self, function: ValueFunction, rows: pd.DataFrame) -> Attributions:
        values, outputs = np.empty(rows.shape), np.empty(len(rows))
        targets, step = np.empty(len(rows), np.intp), max(1, _BLOCK_CELLS // rows.shape[1])
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            block = rows.iloc[part]
            targets[part] = own = self._targets(block)
            outputs[part] = function.outputs(block)[np.arange(len(block)), own]
            values[part] = self._attributed(function, block, own)
        classes = self._model.classes
        return Attributions(
            pd.DataFrame(values, rows.index, rows.columns, copy=False),
            rows,
            pd.Series(outputs, rows.index, name="output"),
            classes and pd.Series(pd.Index(classes)[targets], rows.index, name="target"),
            pd.Series(function.base_values[targets], rows.index, name="base_value"),
            unit=function.unit,
            exact=function.exact,
            _complete=self._method == "shapley",
        )

    def _targets(self, rows: pd.DataFrame) -> Ints:
        n_outputs = len(self._model.classes or [None])
        if self._target is None and n_outputs > 2:
            return self._model.decisions(rows)
        return np.full(len(rows), n_outputs - 1 if self._target is None else self._target)

    def _attributed(self, function: ValueFunction, rows: pd.DataFrame, targets: Ints) -> Floats:
        if self._method == "shapley":
            return function.shapley(rows, targets)
        with one_thread():
            return shortened(function.least_squares(rows, targets), self._recipe)

    def __repr__(self) -> str:
        how = "exact" if self.exact else f"estimated, since {self.note}"
        return f"<Explainer of {self._model.name}: {self._method} in {self.unit}; {how}>"


def _refuse_a_guess(
    model: Model, background: pd.DataFrame, output: Output | None, target: Label | None
) -> None:
    """With no outcomes to go by, a function's numbers do not always show what they are."""
    if model.label_function is not None or declared_kind(model.source) is not None:
        return
    classes = set(model.classes or ())
    if model.kind == "decision" and not any(isinstance(label, str) for label in classes):
        doubt = "" if classes <= {0, 1} else "whole numbers, which could be labels"
    elif model.kind == "value" and (output is not None or target is not None):
        outputs = model.outputs(background)
        shares = outputs.min() >= 0 and outputs.max() <= 1
        doubt = "numbers from 0 to 1, which could be probabilities" if shares else ""
    else:
        return
    if doubt:
        raise InputError(
            f"The model returns {doubt} or amounts. "
            "Pass task='classification' or task='regression'."
        )
