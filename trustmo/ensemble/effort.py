"""Rival measures of error in effort estimation (Minku and Yao, ACM TOSEM, 2013)."""

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError
from trustmo.core.rows import Rows, as_column, as_numbers
from trustmo.core.text import counted
from trustmo.core.types import ColumnLike

MEASURES = ("mmre", "mdmre", "pred25", "mae", "mdae", "lsd")
RELATIVE = ("mmre", "mdmre", "pred25", "lsd")


def check_efforts(efforts: Floats) -> None:
    if count := int((efforts <= 0).sum()):
        raise InputError(
            f"Relative errors need efforts above 0, but y is 0 or less in {counted(count, 'row')}."
        )


def effort_scores(y_true: ColumnLike, y_pred: ColumnLike) -> pd.Series:
    """Score estimates of effort on six measures of error.

    Parameters
    ----------
    y_true : array-like
        The true efforts, all above 0.
    y_pred : array-like
        The estimated efforts.

    Returns
    -------
    Series
        The mean and median relative error (`mmre`, `mdmre`), the share of estimates within 25%
        (`pred25`), the mean and median absolute error (`mae`, `mdae`), and the logarithmic
        standard deviation (`lsd`). Only for `pred25` is higher better.

    Examples
    --------
    >>> effort_scores([100, 200, 400, 50], [110, 150, 600, 40]).round(4).tolist()
    [0.2625, 0.225, 0.75, 67.5, 30.0, 0.3253]
    """
    truth = as_numbers(as_column(y_true, "y_true"), "y_true")
    predicted = as_numbers(Rows(y_true, "y_true").column(y_pred, "y_pred"), "y_pred")
    check_efforts(truth)
    return pd.Series({name: float(effort_measure(name, truth, predicted)) for name in MEASURES})


def effort_measure(name: str, truth: Floats, predicted: Floats) -> Floats:
    """Rows run along the last axis."""
    errors = np.abs(predicted - truth)
    if name == "lsd":
        if len(truth) < 2:
            return np.full(predicted.shape[:-1], np.nan)
        logs = np.log(truth) - np.log(np.where(predicted > 0, predicted, 1))
        shifted = logs + logs.var(axis=-1, ddof=1, keepdims=True) / 2
        return np.sqrt((shifted**2).sum(axis=-1) / (len(truth) - 1))
    if name == "pred25":
        return (errors <= 0.25 * truth * (1 + 1e-12)).mean(axis=-1)
    middle = np.median if name.startswith("md") else np.mean
    return middle(errors / truth if name in RELATIVE else errors, axis=-1)
