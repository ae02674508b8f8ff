"""Negative correlation learning (Liu and Yao, Neural Networks, 1999)."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import InputError
from trustmo.core.seeds import stream
from trustmo.core.types import ColumnLike, TableLike
from trustmo.core.validation import check_count, check_number
from trustmo.ensemble.combining import Combiner
from trustmo.ensemble.population import NetworkClassifier, NetworkEnsemble, NetworkRegressor


def ncl_gradient(outputs: Floats, targets: Floats, strength: float) -> Floats:
    """The 1999 gradient, which holds the ensemble's mean constant. Members are the first axis."""
    return outputs - targets - strength * (outputs - outputs.mean(axis=0))


@dataclass(eq=False, repr=False)
class _NegativeCorrelation(NetworkEnsemble):
    n_members: int = 8
    _: KW_ONLY
    strength: float = 0.75
    hidden_units: int = 8
    epochs: int = 60
    learning_rate: float = 0.02
    weight_decay: float = 0.001
    random_state: int | np.random.RandomState | None = 0

    def fit(self, X: TableLike, y: ColumnLike) -> Self:
        """Learn from labelled rows.

        Parameters
        ----------
        X : DataFrame or array-like
            The training rows. They may hold text and missing values.
        y : array-like
            The outcome of each row.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> X, y = [[i] for i in range(20)], ["no"] * 10 + ["yes"] * 10
        >>> model = NegativeCorrelationClassifier(epochs=2)
        >>> model.fit(X, y).n_features_in_
        1
        """
        count = check_count("n_members", self.n_members)
        if not 0 <= check_number("strength", self.strength) <= 1:
            raise InputError(f"strength must be from 0 to 1, but got {self.strength}.")
        inputs, targets = self._prepared(X, y)

        def gradient(raw: Floats, rows: Ints) -> Floats:
            outputs = self._linked(raw)
            pull = ncl_gradient(outputs, targets[rows].T, self.strength)
            if outputs is raw:
                return pull
            return outputs * (pull - (pull * outputs).sum(axis=1, keepdims=True))

        with self._fitting() as (seed, _):
            rng, networks = stream(seed, "negative correlation"), self._networks
            plan = self._plan(self.epochs, len(inputs), self.weight_decay)
            self._genes = networks.trained(networks.fresh(count, rng), inputs, gradient, plan, rng)
        self._combiner = Combiner(np.full(count, 1 / count))
        return self


class NegativeCorrelationClassifier(_NegativeCorrelation, NetworkClassifier):
    """Small networks trained together so that their errors cancel.

    The loss is the squared error of softmax outputs, minimised by Adam; those choices are ours.

    Parameters
    ----------
    n_members : int, default 8
        The number of networks.
    strength : float, default 0.75
        The paper's λ, from 0 to 1. At 0 the members train independently, and at 1 only their
        mean counts.
    hidden_units : int, default 8
        The size of each network's one hidden layer.
    epochs : int, default 60
        The number of passes over the training rows.
    learning_rate : float, default 0.02
        The step size with which the networks are trained.
    weight_decay : float, default 0.001
        The penalty on large weights.
    random_state : int, RandomState or None, default 0
        The seed. The same seed gives the same model, and None draws a new seed.

    Attributes
    ----------
    classes_ : ndarray
        The class labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> import trustmo as tm
    >>> X, y = tm.datasets.load_wine(return_X_y=True)
    >>> NegativeCorrelationClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """


class NegativeCorrelationRegressor(_NegativeCorrelation, NetworkRegressor):
    """Small networks that predict an amount, trained together so that their errors cancel.

    Parameters
    ----------
    n_members : int, default 8
        The number of networks.
    strength : float, default 0.75
        The paper's λ, from 0 to 1. At 0 the members train independently, and at 1 only their
        mean counts.
    hidden_units : int, default 8
        The size of each network's one hidden layer.
    epochs : int, default 60
        The number of passes over the training rows.
    learning_rate : float, default 0.02
        The step size with which the networks are trained.
    weight_decay : float, default 0.001
        The penalty on large weights.
    random_state : int, RandomState or None, default 0
        The seed. The same seed gives the same model, and None draws a new seed.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns that `fit` saw.

    Examples
    --------
    >>> X = np.linspace(-2, 2, 200)[:, None]
    >>> NegativeCorrelationRegressor().fit(X, X[:, 0] ** 2).score(X, X[:, 0] ** 2) > 0.95
    True
    """
