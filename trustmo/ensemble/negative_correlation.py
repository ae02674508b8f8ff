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
        """X may hold text and missing values."""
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

    `strength` is λ: at 0 the members train independently, and at 1 only their mean counts. The
    loss is the squared error of softmax outputs, minimised by Adam; those choices are ours.

    Examples
    --------
    >>> import trustmo as tm
    >>> X, y = tm.datasets.load_wine(return_X_y=True)
    >>> NegativeCorrelationClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """


class NegativeCorrelationRegressor(_NegativeCorrelation, NetworkRegressor):
    """The same as `NegativeCorrelationClassifier`, for amounts.

    Examples
    --------
    >>> X = np.linspace(-2, 2, 200)[:, None]
    >>> NegativeCorrelationRegressor().fit(X, X[:, 0] ** 2).score(X, X[:, 0] ** 2) > 0.95
    True
    """
