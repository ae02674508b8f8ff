"""Works out what a user's model takes and what its outputs mean."""

import re
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from trustmo.core.adapters import OnnxModel, adapted
from trustmo.core.arrays import Ints
from trustmo.core.errors import InputError, InputTypeError, ModelError
from trustmo.core.labels import (
    MAX_CLASSES,
    Coded,
    Label,
    classes_of,
    find_label,
    holds_amounts,
    holds_fractions,
    in_order,
    is_zero_one,
    plain_label,
)
from trustmo.core.model import Caller, Model, OutputKind
from trustmo.core.rows import as_table, is_frame
from trustmo.core.text import quoted
from trustmo.core.validation import check_choice, check_number

Task = Literal["classification", "regression"]

_PROBE_ROWS = 20_000


def table_for(model: Any, X: Any, name: str = "X") -> pd.DataFrame:
    """X as a table; an array takes the column names that the model was fitted with."""
    table = as_table(X, name)
    names = fitted_names(adapted(model))
    if names is not None and not is_frame(X) and len(names) == table.shape[1]:
        return table.set_axis(names, axis=1)
    return table


def check_task(task: Task | None) -> None:
    check_choice("task", task, (None, "classification", "regression"))


def wrap_model(
    model: Any,
    X: Any,
    y: pd.Series | None = None,
    *,
    task: Task | None = None,
    pos_label: Any = None,
    favorable_label: Any = None,
    threshold: float | None = None,
) -> Model:
    """Wrap an estimator or function, and prove on a sample of X that it works."""
    check_task(task)
    model = adapted(model)
    function = getattr(model, "predict", model)
    if isinstance(model, type) or not callable(function):
        raise InputTypeError(
            f"model must be a fitted estimator or a prediction function, but got {model!r:.80}."
        )
    table = table_for(model, X)
    call = _caller(model, X, table)
    probed = slice(None, None, -(-len(table) // _PROBE_ROWS))
    sample = table.iloc[probed]
    returned = call(function, sample)
    if isinstance(model, OnnxModel):
        model = model.with_classes(call.model_input(sample))
    base = Model(model, _describe(model), call, "value", None, function)

    if task is None and (pos_label is not None or favorable_label is not None):
        task = "classification"
    if getattr(model, "classes_", None) is not None:
        if returned.ndim == 2:
            raise _several_outputs(returned)
        wrapped = _classifier(base)
    elif _is_regression(model, returned, y, task, threshold):
        wrapped = base
    else:
        true = Coded.of(y, "y", MAX_CLASSES).without_blanks().values if y is not None else []
        wrapped = _function(base, returned, true, pos_label, favorable_label, threshold)
        if wrapped.threshold is not None:
            _check_direction(wrapped, returned, None if y is None else y.iloc[probed], pos_label)
    if task == "regression" and wrapped.classes is not None:
        raise ModelError("task is 'regression', but the model does not return one number a row.")
    if threshold is not None:
        wrapped = _with_threshold(wrapped, threshold, pos_label, favorable_label)
    wrapped.outputs(sample.head(200))
    return wrapped


def fitted_names(model: Any) -> list[Any] | None:
    names = getattr(model, "feature_names_in_", None)
    if names is None:
        return None
    # LightGBM makes up names when it is fitted on an array.
    made_up = list(names) == [f"Column_{i}" for i in range(len(names))]
    return None if made_up else [str(name) for name in names]


def _caller(model: Any, X: Any, table: pd.DataFrame) -> Caller:
    names = fitted_names(model)
    width = getattr(model, "n_features_in_", table.shape[1])
    if names is not None and (is_frame(X) or width == table.shape[1]):
        # LightGBM stores names with their spaces replaced, and ONNX with all punctuation replaced.
        spellings = {re.sub(r"\W", "_", str(column)): column for column in table.columns}
        spellings |= {str(column).replace(" ", "_"): column for column in table.columns}
        spellings |= {str(column): column for column in table.columns}
        if missing := [name for name in names if name not in spellings]:
            raise InputError(f"X lacks the columns {quoted(missing)}, which the model needs.")
        return Caller(tuple(spellings[name] for name in names), None)
    if width != table.shape[1]:
        raise InputError(
            f"The model was fitted on {width} columns, but X has {table.shape[1]}. Pass only the "
            "model's inputs as X, and give other sensitive features as a Series or DataFrame."
        )
    if is_frame(X) and not hasattr(model, "n_features_in_"):
        return Caller(tuple(table.columns), None)
    dtype = X.dtype if isinstance(X, np.ndarray) else table.head(1).to_numpy().dtype
    return Caller(tuple(table.columns), dtype)


def _describe(model: Any) -> str:
    if hasattr(model, "steps"):
        return f"{_describe(model.steps[-1][1])} in a Pipeline"
    return str(getattr(model, "__name__", type(model).__name__)).replace("<lambda>", "function")


def _classifier(base: Model) -> Model:
    model = base.source
    classes = tuple(plain_label(label) for label in model.classes_)
    methods: dict[str, OutputKind] = {
        "predict_proba": "probability",
        "decision_function": "score",
        "predict": "decision",
    }
    # Scores of pairs of classes belong to no single class.
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    if getattr(last, "decision_function_shape", "") == "ovo" and len(classes) > 2:
        del methods["decision_function"]
    method = next(name for name in methods if hasattr(model, name))
    return replace(
        base,
        kind=methods[method],
        classes=classes,
        output_function=getattr(model, method),
        label_function=model.predict,
    )


def _several_outputs(returned: np.ndarray) -> ModelError:
    return ModelError(
        f"The model returns {returned.shape[1]} outputs for each row. "
        "Audit one at a time, with a function such as lambda X: model.predict(X)[:, 0]."
    )


def _is_regression(
    model: Any, returned: np.ndarray, y: pd.Series | None, task: Task | None, threshold: Any
) -> bool:
    from sklearn.base import is_regressor

    declared = hasattr(model, "__sklearn_tags__") and is_regressor(model)
    amounts = declared or (y is not None and holds_fractions(y))
    if returned.ndim == 2 and (amounts or returned.dtype.kind not in "fiub"):
        raise _several_outputs(returned)
    if returned.ndim == 2 or returned.dtype.kind not in "fiu":
        return False
    if task is not None or threshold is not None:
        return task == "regression"
    if declared:
        return True
    if y is None:
        return holds_amounts(pd.Series(returned))
    numeric = pd.api.types.is_numeric_dtype(y)
    return holds_amounts(y) or (
        numeric and y.nunique() > 2 and holds_fractions(pd.Series(returned))
    )


def _function(
    base: Model,
    returned: np.ndarray,
    true: Any,
    pos_label: Any,
    favorable_label: Any,
    threshold: float | None,
) -> Model:
    """A classifier that does not list its classes: they come from y and from its outputs."""
    known = in_order(true)
    in_unit_range = returned.dtype.kind in "fiu" and returned.min() >= 0 and returned.max() <= 1
    if returned.ndim == 2:
        classes = _column_classes(known, returned.shape[1])
        sums_to_one = in_unit_range and np.allclose(returned.sum(axis=1), 1, atol=1e-3)
        return replace(
            base,
            kind="probability" if sums_to_one else "score",
            classes=classes,
            note=f"The model's output columns were read as the classes {quoted(classes)}, "
            "in that order.",
        )
    if threshold is None and not holds_amounts(pd.Series(returned)):
        predicted = Coded.of(pd.Series(returned), "The model's prediction", MAX_CLASSES).values
        return replace(base, kind="decision", classes=classes_of(known, predicted))
    if returned.dtype.kind not in "fiu":
        raise InputError("threshold needs a model that scores two classes, not one that labels.")
    classes = _column_classes(known, 2)
    if threshold is None and not in_unit_range:
        raise ModelError(
            f"The model returns numbers from {returned.min():.4g} to {returned.max():.4g}, which "
            "are neither labels nor probabilities. Pass threshold, or task='regression'."
        )
    scored = _scored_class(classes, pos_label, favorable_label)
    cut = 0.5 if threshold is None else threshold
    kind: OutputKind = "probability" if in_unit_range else "score"
    note = f"The model's output was read as the {kind} of {classes[scored]!r}, cut at {cut}."
    scoring = replace(base, kind=kind, classes=classes, scored_class=scored)
    return replace(scoring, cut_class=scored, threshold=cut, note=note)


def falls_with(scores: np.ndarray, true: Ints, position: int) -> bool:
    """Whether scores are plainly lower where the true class is at `position`."""
    from scipy.stats import mannwhitneyu

    own, other = scores[true == position], scores[(true != position) & (true >= 0)]
    own, other = (side[:: 1 + len(side) // _PROBE_ROWS] for side in (own, other))
    return bool(len(own) and len(other) and mannwhitneyu(own, other, alternative="less")[1] < 1e-4)


def _check_direction(model: Model, scores: np.ndarray, y: pd.Series | None, pos_label: Any) -> None:
    """Refuse a guess at the class of a lone score where the outcomes plainly contradict it."""
    classes = model.classes or ()
    scored = classes[model.scored_class]
    if pos_label is not None and plain_label(pos_label) == scored:
        return
    if y is None and pos_label is not None:
        raise InputError(
            f"With pos_label={pos_label!r}, the model's score could refer to either class. Make the "
            "function return labels, or one column for each class."
        )
    if y is not None and falls_with(
        scores, Coded.of(y, "y", MAX_CLASSES).recoded(classes), model.scored_class
    ):
        raise InputError(
            f"The model's score was read as rising with {scored!r}, but it is lower where y is "
            f"{scored!r}. Make the function return labels, or one column for each class. "
            f"If it does score {scored!r}, say so with pos_label={scored!r}."
        )


def _column_classes(known: tuple[Label, ...], count: int) -> tuple[Label, ...]:
    if len(known) == count:
        return known
    if set(known) <= set(range(count)):
        return tuple(range(count))
    raise ModelError(
        f"The model scores {count} classes, but y holds {len(known)}: {quoted(known)}."
    )


def _scored_class(classes: tuple[Label, ...], pos_label: Any, favorable_label: Any) -> int:
    """The class that a lone score refers to."""
    if pos_label is not None:
        named = find_label(pos_label, classes, "pos_label")
        if not (is_zero_one(classes) and classes[named] == 0):
            return named
    if is_zero_one(classes):
        return classes.index(1)
    if favorable_label is not None and find_label(favorable_label, classes, "favorable_label"):
        return 1
    raise InputError(
        f"The labels are {quoted(classes)}, and the model's score could refer to either. "
        "Name the class that a high score stands for with pos_label."
    )


def _cut_class(classes: tuple[Label, ...], pos_label: Any, favorable_label: Any) -> int:
    """The positive class, to which a threshold refers where the model scores both."""
    if pos_label is not None:
        return find_label(pos_label, classes, "pos_label")
    if favorable_label is None or is_zero_one(classes):
        return _scored_class(classes, None, None)
    return find_label(favorable_label, classes, "favorable_label")


def _with_threshold(model: Model, threshold: float, pos_label: Any, favorable_label: Any) -> Model:
    cut = check_number("threshold", threshold)
    if model.classes is None or len(model.classes) != 2 or model.kind == "decision":
        raise InputError("threshold needs a model that scores two classes.")
    if model.kind == "probability" and not 0 <= cut <= 1:
        raise InputError(f"threshold must lie between 0 and 1 for probabilities, but got {cut}.")
    lone = model.threshold is not None
    scored = model.scored_class if lone else _cut_class(model.classes, pos_label, favorable_label)
    note = f"{model.classes[scored]!r} was predicted where its {model.kind} is at least {cut}."
    return replace(model, label_function=None, cut_class=scored, threshold=cut, note=note)
