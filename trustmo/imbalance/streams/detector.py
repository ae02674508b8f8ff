"""The time-decayed imbalance detector (Wang, Minku and Yao, CIEL 2013), and prequential scores."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from trustmo.core.errors import InputError, LimitError
from trustmo.core.labels import MAX_CLASSES, holds_fractions, plain_label
from trustmo.core.rows import Rows, as_column
from trustmo.core.text import folded
from trustmo.core.types import ColumnLike
from trustmo.core.validation import check_fraction


class ImbalanceDetector:
    """Follows each class's recent share of a stream, and its recent recall.

    A class is a minority while another's share is over `size_gap` larger and its recall over
    `recall_gap` higher. Classes that are given at the start have equal shares, which is ours.

    Parameters
    ----------
    classes : iterable, optional
        Classes that are known at the start. Others are added as they come.
    decay : float, default 0.9
        How much of each class's share is kept at each row.
    recall_decay : float, default 0.9
        How much of a class's recall is kept at each of its own rows.
    size_gap : float, default 0.6
        The difference in shares beyond which two classes are imbalanced.
    recall_gap : float, default 0.4
        The difference in recalls beyond which that imbalance does harm.

    Attributes
    ----------
    sizes_ : dict
        Each class's recent share of the stream.
    recalls_ : dict
        Each class's recent recall.
    status_ : dict
        Each class as "minority", "majority" or "normal".

    Examples
    --------
    >>> detector = ImbalanceDetector(classes=["a", "b"]).partial_fit(["a", "a", "b"], ["a"] * 3)
    >>> {label: round(size, 4) for label, size in detector.sizes_.items()}
    {'a': 0.5355, 'b': 0.4645}
    >>> detector.partial_fit(["a"] * 20, ["a"] * 20).status_
    {'a': 'majority', 'b': 'minority'}
    """

    def __init__(
        self,
        *,
        classes: Iterable[Hashable] = (),
        decay: float = 0.9,
        recall_decay: float = 0.9,
        size_gap: float = 0.6,
        recall_gap: float = 0.4,
    ) -> None:
        self.decay = check_fraction("decay", decay)
        self.recall_decay = check_fraction("recall_decay", recall_decay)
        self.size_gap = check_fraction("size_gap", size_gap)
        self.recall_gap = check_fraction("recall_gap", recall_gap)
        labels = list(dict.fromkeys(map(plain_label, classes)))
        self.sizes_ = {label: 1 / len(labels) for label in labels}
        self.recalls_ = dict.fromkeys(labels, 0.0)

    def partial_fit(self, y_true: ColumnLike, y_pred: ColumnLike) -> "ImbalanceDetector":
        """Take in the next outcomes, with what was predicted for them.

        Parameters
        ----------
        y_true : array-like
            The true classes, in the order of the stream.
        y_pred : array-like
            The class that was predicted for each row before it was learnt, as `predict_then_fit`
            gives.

        Returns
        -------
        self
            The updated detector.

        Examples
        --------
        >>> list(ImbalanceDetector().partial_fit(["a", "b"], ["a", "a"]).sizes_)
        ['a', 'b']
        """
        truth, right = _judged(y_true, y_pred)
        if len({*self.sizes_, *map(plain_label, truth.unique())}) > MAX_CLASSES:
            raise LimitError(f"The stream has more than {MAX_CLASSES} classes, which is the limit.")
        for label, correct in zip(map(plain_label, truth), right, strict=True):
            self.sizes_ = {known: self.decay * size for known, size in self.sizes_.items()}
            self.sizes_[label] = self.sizes_.get(label, 0.0) + 1 - self.decay
            recall = self.recalls_.get(label, 0.0)
            self.recalls_[label] = recall + (1 - self.recall_decay) * (float(correct) - recall)
        return self

    @property
    def status_(self) -> dict[Any, str]:
        """Each class as "minority", "majority" or "normal"."""
        sizes, recalls = (np.array(list(part.values())) for part in (self.sizes_, self.recalls_))
        larger = sizes[:, None] - sizes > self.size_gap
        over = larger & (recalls[:, None] - recalls > self.recall_gap)
        status = np.select([over.any(axis=0), over.any(axis=1)], ["minority", "majority"], "normal")
        return dict(zip(self.sizes_, status.tolist(), strict=True))


def prequential_scores(
    y_true: ColumnLike, y_pred: ColumnLike, decay: float | None = None
) -> pd.DataFrame:
    """Follow each class's recall, and their geometric mean, along a stream.

    Parameters
    ----------
    y_true : array-like
        The true classes, in the order of the stream.
    y_pred : array-like
        The class that was predicted for each row before it was learnt, as `predict_then_fit`
        gives.
    decay : float, optional
        How much each of a class's rows counts, as a share of its next. By default all count
        equally.

    Returns
    -------
    DataFrame
        A row for each step, with each class's recall and `g_mean`. A recall is NaN until its
        class has come, and the G-mean until all have.

    Examples
    --------
    >>> prequential_scores([0, 1, 1, 0], [0, 0, 1, 0]).iloc[-1].round(3).to_dict()
    {'recall of 0': 1.0, 'recall of 1': 0.5, 'g_mean': 0.707}
    """
    truth, right = _judged(y_true, y_pred)
    kept = 1.0 if decay is None else check_fraction("decay", decay)
    codes, labels = pd.factorize(truth, sort=True)
    if len(labels) > MAX_CLASSES:
        raise LimitError(f"y_true has {len(labels):,} classes, and the limit is {MAX_CLASSES}.")
    table = pd.DataFrame(index=pd.RangeIndex(len(truth)))
    for code, label in enumerate(labels):
        own = np.flatnonzero(codes == code)
        hits, rows = lfilter([1], [1, -kept], [right[own], np.ones(len(own))])
        table[f"recall of {label}"] = pd.Series(hits / rows, own)
    table = table.ffill()
    table["g_mean"] = table.prod(axis=1, skipna=False) ** (1 / len(labels))
    return table.set_axis(truth.index)


def _judged(y_true: ColumnLike, y_pred: ColumnLike) -> tuple[pd.Series, np.ndarray]:
    truth = as_column(y_true, "y_true")
    predicted = Rows(y_true, "y_true").column(y_pred, "y_pred")
    if truth.isna().any():
        raise InputError(f"y_true is missing in {truth.isna().sum():,} rows. Leave them out.")
    known = predicted.dropna()
    if len(known) and isinstance(known.iloc[0], str) != isinstance(truth.iloc[0], str):
        raise InputError("y_true and y_pred must use the same labels, but only one holds text.")
    if holds_fractions(known):
        raise InputError("y_pred holds fractions, which look like probabilities. Pass labels.")
    labels = set(truth.unique())
    spellings = {folded(label): label for label in labels if isinstance(label, str)}
    for label in set(known.unique()) - labels:
        if (meant := spellings.get(folded(str(label)))) is not None:
            raise InputError(f"y_pred holds {label!r}, but y_true spells it {meant!r}.")
    return truth, truth.to_numpy(dtype=object) == predicted.to_numpy(dtype=object, na_value=None)
