"""Online bagging for imbalanced streams (Wang, Minku and Yao, IEEE TKDE 2015; IJCNN 2014)."""

from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import InputError, LimitError
from trustmo.core.labels import MAX_CLASSES
from trustmo.core.seeds import stream
from trustmo.core.types import ArrayLike, ColumnLike, TableLike
from trustmo.core.validation import check_choice, check_count, check_fraction, check_positive
from trustmo.ensemble.base import TableClassifier, own_errors, rows_of
from trustmo.imbalance.streams.blending import Blend, decayed, sampling_rates
from trustmo.imbalance.streams.learners import OnlineNetworks, RunningScale

METHODS = ("oob", "uob", "weob1", "weob2", "mosob", "ob")
_ROWS_AT_ONCE = 2_000  # Rows are learnt in batches, to bound the memory.


@dataclass(eq=False, repr=False)
class OnlineBaggingClassifier(TableClassifier):
    """Members learn each row a Poisson number of times, by its class's recent share.

    Memory does not grow with the stream, and a class may first come at any point. Inputs must be
    numbers, and may have missing values. The members, the smoothing of recalls, WEOB2's rule
    and MOSOB's grid of 21 blends are ours.

    Parameters
    ----------
    method : {"oob", "uob", "weob1", "weob2", "mosob", "ob"}, default "oob"
        "oob" oversamples and "uob" undersamples. "weob1", "weob2" and "mosob" are three ways to
        weigh one ensemble of each kind. "ob" is plain online bagging.
    n_members : int, default 10
        The number of networks in each of the one or two ensembles.
    hidden_units : int, default 8
        The size of each network's one hidden layer.
    learning_rate : float, default 0.02
        The step size with which the networks are trained.
    decay : float, default 0.99
        How much of each class's share is kept at each row. Rarer classes need more.
    random_state : int, RandomState or None, default 0
        The seed. The same seed gives the same model, and None draws a new seed.

    Attributes
    ----------
    sizes_ : ndarray
        Each class's recent share of the stream.
    classes_ : ndarray
        The class labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from trustmo.imbalance import prequential_scores
    >>> X = np.random.default_rng(0).normal(size=(3000, 2))
    >>> y = X[:, 0] > 1.7
    >>> predicted = OnlineBaggingClassifier().predict_then_fit(X, y)
    >>> bool(prequential_scores(y, predicted)["g_mean"].iloc[-1] > 0.85)
    True
    """

    method: str = "oob"
    _: KW_ONLY
    n_members: int = 10
    hidden_units: int = 8
    learning_rate: float = 0.02
    decay: float = 0.99
    random_state: int | np.random.RandomState | None = 0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = False
        return tags

    def fit(self, X: TableLike, y: ColumnLike) -> Self:
        """Forget what was learnt, and learn the rows in order.

        Parameters
        ----------
        X : DataFrame or array-like
            The rows in the order of the stream. They hold numbers, which may be missing.
        y : array-like
            The outcome of each row.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> OnlineBaggingClassifier().fit([[0], [1]], [0, 1]).classes_.tolist()
        [0, 1]
        """
        self.__dict__.pop("classes_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: TableLike, y: ColumnLike, classes: ArrayLike | None = None) -> Self:
        """Learn the next rows in order.

        Parameters
        ----------
        X : DataFrame or array-like
            The rows in the order of the stream. They hold numbers, which may be missing.
        y : array-like
            The outcome of each row.
        classes : array-like, optional
            Classes that are expected. It need not be given, since a class may come at any point.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> model = OnlineBaggingClassifier().partial_fit([[0], [1]], [0, 1])
        >>> model.partial_fit([[2]], [2]).classes_.tolist()
        [0, 1, 2]
        """
        self.predict_then_fit(X, y, classes)
        return self

    def predict_then_fit(
        self, X: TableLike, y: ColumnLike, classes: ArrayLike | None = None
    ) -> np.ndarray:
        """Predict each of the next rows, then learn from it.

        Parameters
        ----------
        X : DataFrame or array-like
            The rows in the order of the stream. They hold numbers, which may be missing.
        y : array-like
            The outcome of each row.
        classes : array-like, optional
            Classes that are expected. It need not be given, since a class may come at any point.

        Returns
        -------
        ndarray of shape (n_rows,)
            The class that was predicted for each row just before it was learnt.

        Examples
        --------
        >>> OnlineBaggingClassifier().predict_then_fit([[0], [1]], ["a", "b"]).tolist()
        ['a', 'a']
        """
        first = not hasattr(self, "classes_")
        table = self._table(X, reset=first)
        labels, rows = self._target(rows_of(X, table), y).to_numpy(), _numbers(table)
        with own_errors():
            check_classification_targets(labels)
            known = unique_labels(labels) if classes is None else unique_labels(labels, classes)
            if not first:
                known = unique_labels(known, self.classes_)
        if len(known) > MAX_CLASSES:
            raise LimitError(
                f"The stream has {len(known):,} classes, and the limit is {MAX_CLASSES}."
            )
        if first:
            self._start(rows.shape[1], known[:0])
        self.classes_ = known
        self._come: np.ndarray = self._come.astype(known.dtype)
        new = np.sort(np.unique(labels, return_index=True)[1])
        new = new[~np.isin(labels[new], self._come)]
        starts, predicted = np.union1d(new, np.arange(0, len(rows), _ROWS_AT_ONCE)), []
        for start, end in pairwise([*starts, len(rows)]):
            n_before = len(self._come)
            if start in new:
                self._add_class(labels[start : start + 1])
            codes = pd.Index(self._come).get_indexer(labels[start:end])
            outputs = self._learn(rows[start:end], codes)
            # A class cannot be predicted for the very row that brings it.
            outputs[0, n_before:] = -1
            predicted.append(self._come[outputs.argmax(axis=1)])
            if not n_before:
                predicted[0][0] = known[0]
        return np.concatenate(predicted)

    @property
    def sizes_(self) -> Floats:
        """Each class's recent share of the stream, in the order of `classes_`."""
        return self._sizes @ self._class_order()

    def member_outputs(self, X: TableLike) -> Floats:
        """Give each member's own output, before the members are combined.

        Parameters
        ----------
        X : DataFrame or array-like
            The rows to predict, with the columns that were given to `fit`.

        Returns
        -------
        ndarray of shape (n_members, n_rows, n_classes)
            Each member's probability of each class.

        Examples
        --------
        >>> X, y = [[i] for i in range(20)], ["no"] * 10 + ["yes"] * 10
        >>> model = OnlineBaggingClassifier().fit(X, y)
        >>> model.member_outputs(X).shape[1:]
        (20, 2)
        """
        rows = _numbers(self._table(X))
        return self._members.probabilities(self._scale(rows)) @ self._class_order()

    def _start(self, n_inputs: int, no_classes: np.ndarray) -> None:
        check_choice("method", self.method, METHODS)
        check_fraction("decay", self.decay)
        check_positive("learning_rate", self.learning_rate)
        single = self.method in ("ob", "oob", "uob")
        self._kinds = [self.method] if single else ["oob", "uob"]
        self._blend = None if single else Blend(self.method)
        count = check_count("n_members", self.n_members) * len(self._kinds)
        with self._fitting() as (seed, _):
            self._rng = stream(seed, "online bagging")
        hidden = check_count("hidden_units", self.hidden_units)
        self._members = OnlineNetworks(count, n_inputs + 1, hidden, self._rng)
        # Classes are held in the order in which they came, so that batches make no difference.
        self._scale, self._come, self._sizes = RunningScale(n_inputs), no_classes, np.zeros(0)

    def _learn(self, rows: Floats, codes: Ints) -> Floats:
        sizes = decayed(np.eye(len(self._come))[codes], self.decay, self._sizes)
        rates, self._sizes = sampling_rates(sizes, codes), sizes[-1]
        means = np.column_stack([rates[kind] for kind in self._kinds])
        repeats = self._rng.poisson(means.repeat(self.n_members, axis=1))
        outputs = self._members.learn(self._scale.learn(rows), codes, repeats, self.learning_rate)
        by_kind = outputs.reshape(len(rows), len(self._kinds), self.n_members, -1).mean(axis=2)
        if self._blend is None:
            return by_kind[:, 0]
        shares = self._blend.learn(by_kind[:, 0], by_kind[:, 1], codes)[:, None]
        return shares * by_kind[:, 0] + (1 - shares) * by_kind[:, 1]

    def _add_class(self, label: np.ndarray) -> None:
        self._members.add_class()
        if self._blend is not None:
            self._blend.add_class()
        self._come = np.append(self._come, label.astype(self._come.dtype))
        self._sizes = np.append(self._sizes, 0)

    def _class_order(self) -> Floats:
        return np.eye(len(self.classes_))[np.searchsorted(self.classes_, self._come)]

    def _outputs(self, table: pd.DataFrame) -> Floats:
        outputs = self._members.probabilities(self._scale(_numbers(table)))
        by_kind = outputs.reshape(len(self._kinds), -1, *outputs.shape[1:]).mean(axis=1)
        share = 1 if self._blend is None else self._blend.share
        return (share * by_kind[0] + (1 - share) * by_kind[-1]) @ self._class_order()


def _numbers(table: pd.DataFrame) -> Floats:
    with own_errors():
        rows = table.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(rows).any():
        raise InputError("X holds infinity.")
    return rows
