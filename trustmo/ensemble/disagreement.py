"""How differently an ensemble's members err (Kuncheva and Whitaker, 2003)."""

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats, defined_mean, divide
from trustmo.core.errors import InputError
from trustmo.core.types import ColumnLike, TableLike
from trustmo.ensemble.combining import judged_outputs, readable
from trustmo.ensemble.members import EnsembleLike


def diversity(ensemble: EnsembleLike, X: TableLike, y: ColumnLike) -> pd.Series:
    """Measure how differently the classifiers of a fitted ensemble err.

    Lower is more diverse for `q` and `double_fault`, and higher for the rest. A measure that
    needs errors is NaN where there are none.

    Parameters
    ----------
    ensemble : fitted ensemble, or list of fitted models
        One of trustmo's ensembles, or a forest, bagging, voting or AdaBoost ensemble from
        scikit-learn.
    X : DataFrame or array-like
        The rows on which the members are compared.
    y : array-like
        The outcome of each row.

    Returns
    -------
    Series
        The six measures, by name.

    Examples
    --------
    >>> import trustmo as tm
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = tm.datasets.load_wine(return_X_y=True)
    >>> list(diversity(RandomForestClassifier(5).fit(X, y), X, y).index)
    ['q', 'disagreement', 'double_fault', 'kohavi_wolpert', 'entropy', 'generalized']
    """
    outputs, targets = judged_outputs(readable(ensemble, X, y), X, y, votes=True)
    if outputs.shape[-1] == 1 or len(outputs) < 2:
        raise InputError("Diversity is measured among two or more classifiers.")
    return diversity_of(outputs.argmax(axis=-1) != targets.argmax(axis=-1))


def diversity_of(wrong: Bools) -> pd.Series:
    """From `[member, row]`."""
    count, failing = len(wrong), wrong.sum(axis=0)
    first, second = np.triu_indices(count, 1)
    errors, shared = _errors(wrong)
    neither = shared[first, second]
    only_first, only_second = errors[second] - neither, errors[first] - neither
    both = wrong.shape[1] - only_first - only_second - neither
    alike, unlike = both * neither, only_first * only_second
    return pd.Series(
        {
            "q": defined_mean(divide(alike - unlike, alike + unlike)),
            "disagreement": (only_first + only_second).mean() / wrong.shape[1],
            "double_fault": neither.mean() / wrong.shape[1],
            "kohavi_wolpert": (failing * (count - failing)).mean() / count**2,
            "entropy": np.minimum(failing, count - failing).mean() / (count // 2),
            "generalized": 1
            - divide((failing * (failing - 1)).mean(), (count - 1) * failing.mean()),
        },
        dtype=float,
    )


def failure_credit(wrong: Bools) -> Floats:
    """PFC: for each member, the mean share of a pair's errors that only one of the two makes."""
    errors, shared = _errors(wrong)
    total = errors[:, None] + errors
    return np.nan_to_num(divide(total - 2 * shared, total)).sum(axis=1) / max(len(wrong) - 1, 1)


def _errors(wrong: Bools) -> tuple[Floats, Floats]:
    marks = wrong.astype(float)
    return marks.sum(axis=1), marks @ marks.T
