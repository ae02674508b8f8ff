"""What happened and what was predicted for each row, checked and coded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import InputError
from trustmo.core.labels import MAX_CLASSES, Classes, Coded, classes_of, holds_fractions
from trustmo.core.model import Model
from trustmo.core.rows import as_numbers
from trustmo.core.text import counted, quoted


@dataclass(frozen=True)
class Decisions:
    """Positions in `classes.labels`. A true class of -1 is not known.

    `score` rises with the positive class.
    """

    classes: Classes
    true: Ints
    predicted: Ints
    score: Floats | None = None
    weight: Floats | None = None
    note: str = ""

    @property
    def labelled(self) -> int:
        return int(np.count_nonzero(self.true >= 0))


def as_weights(column: pd.Series) -> Floats:
    weight = as_numbers(column, "sample_weight")
    if weight.min() < 0 or weight.max() == 0:
        raise InputError("sample_weight must not be negative, or zero in every row.")
    return weight


def stored_decisions(
    y_true: pd.Series | None,
    y_pred: pd.Series,
    y_score: pd.Series | None,
    pos_label: Any,
    favorable_label: Any,
) -> Decisions:
    if holds_fractions(y_pred):
        raise InputError(
            "y_pred holds fractions, which look like probabilities, not predicted labels. "
            "Pass them as y_score."
        )
    if y_true is not None and holds_fractions(y_true):
        raise InputError("y_true holds fractions, but it must hold each row's true class.")
    predicted = Coded.of(y_pred, "y_pred", MAX_CLASSES).without_blanks()
    if (missing := predicted.codes < 0).any():
        raise InputError(
            f"y_pred is missing (NaN) in {counted(int(missing.sum()), 'row')}; the first is row "
            f"{y_pred.index[missing][0]}. Remove those rows, or give them a label of their own."
        )
    true = _coded_truth(y_true, len(y_pred), "y_true")
    classes = Classes.resolve(classes_of(true.values, predicted.values), pos_label, favorable_label)
    codes = predicted.recoded(classes.labels)
    score = None if y_score is None else _checked_score(y_score, codes, classes)
    return Decisions(classes, true.recoded(classes.labels), codes, score)


def model_classes(model: Model, y: pd.Series | None, pos_label: Any, favorable: Any) -> Classes:
    labels = model.classes or ()
    true = _coded_truth(y, 0, "y")
    if strays := [label for label in true.values if label not in labels]:
        raise InputError(f"y holds {quoted(strays)}, but the model's classes are {quoted(labels)}.")
    return Classes.resolve(labels, pos_label, favorable)


def model_decisions(
    model: Model, table: pd.DataFrame, y: pd.Series | None, classes: Classes
) -> Decisions:
    outputs = model.outputs(table)
    scored = model.kind != "decision" and classes.positive is not None
    return Decisions(
        classes,
        _coded_truth(y, len(table), "y").recoded(classes.labels),
        model.decisions(table, outputs),
        outputs[:, classes.positive] if scored else None,
        note=model.note,
    )


def _coded_truth(y: pd.Series | None, n_rows: int, name: str) -> Coded:
    if y is None:
        return Coded(np.full(n_rows, -1, dtype=np.int8), [])
    return Coded.of(y, name, MAX_CLASSES).without_blanks()


def _checked_score(y_score: pd.Series, predicted: Ints, classes: Classes) -> Floats:
    score = as_numbers(y_score, "y_score")
    if classes.positive is None:
        raise InputError("With more than two classes, name the one that y_score scores: pos_label.")
    chosen = predicted == classes.positive
    if chosen.any() and not chosen.all() and score[chosen].mean() < score[~chosen].mean():
        raise InputError(
            f"y_score must rise with the positive class, {classes.labels[classes.positive]!r}, but "
            "it is lower where that class is predicted. Set pos_label to the class that it scores."
        )
    return score
