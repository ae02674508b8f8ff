"""Ways to combine members' outputs (Yao and Liu, 1998). Their details are ours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import softmax

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError
from trustmo.core.rows import as_numbers, as_table
from trustmo.core.seeds import resolve_seed
from trustmo.core.text import quoted
from trustmo.core.types import ColumnLike, TableLike
from trustmo.core.validation import check_choice
from trustmo.ensemble.base import rows_of
from trustmo.ensemble.listed import Listed
from trustmo.ensemble.members import EnsembleLike, as_votes, classes_of, member_outputs
from trustmo.optimize.algorithms.registry import AlgorithmLike
from trustmo.optimize.runner import Budget, Search, evolve

COMBINERS = ("mean", "vote", "rank", "least_squares", "subset")
_RANK_STEEPNESS = 0.75  # Each member weighs about half as much as the one ranked above it.


@dataclass(frozen=True)
class Combiner:
    """Under a vote, a regression takes the median."""

    weights: Floats
    votes: bool = False

    @classmethod
    def of(
        cls,
        method: str,
        outputs: Floats,
        targets: Floats,
        seed: int,
        algorithm: AlgorithmLike = "nsga2",
    ) -> "Combiner":
        """`targets` has the shape of one member's outputs."""
        check_choice("combiner", method, COMBINERS)
        weights: Floats = np.ones(len(outputs))
        if method == "rank":
            weights = rank_weights(((outputs - targets) ** 2).mean(axis=(1, 2)), _RANK_STEEPNESS)
        elif method == "least_squares":
            weights = _least_squares(_error_products(outputs, targets))
        elif method == "subset":
            weights = _evolved_subset(_error_products(outputs, targets), seed, algorithm)
        return cls(weights / weights.sum(), method == "vote")

    def __call__(self, outputs: Floats) -> Floats:
        if self.votes and outputs.shape[-1] == 1:
            return np.median(outputs, axis=0)
        return np.tensordot(self.weights, as_votes(outputs) if self.votes else outputs, 1)


def rank_weights(errors: Floats, steepness: float) -> Floats:
    return softmax(-steepness * errors.argsort(kind="stable").argsort())


def _error_products(outputs: Floats, targets: Floats) -> Floats:
    """For weights that sum to 1, the mean squared error is `w @ this @ w`, up to its scale."""
    errors = (outputs - targets).reshape(len(outputs), -1)
    products = errors @ errors.T
    return products / (products.diagonal().mean() or 1)


def _least_squares(products: Floats) -> Floats:
    """Weights are kept from going below 0, so that probabilities stay probabilities."""
    values, vectors = np.linalg.eigh(products)
    root = (vectors * np.sqrt(np.maximum(values, 0) + 1e-9)).T
    # The last row only fixes the scale: the direction that it gives is the constrained optimum.
    system = np.vstack([root, np.ones(len(root))])
    return nnls(system, np.eye(len(system))[-1], maxiter=100 * len(root))[0]


def _evolved_subset(products: Floats, seed: int, algorithm: AlgorithmLike) -> Floats:
    count = len(products)

    def evaluate(genes: Floats) -> Floats:
        chosen = bits(genes)
        size = chosen.sum(axis=1)
        return np.column_stack([((chosen @ products) * chosen).sum(axis=1) / size**2, size / count])

    seeds = np.vstack([np.ones(count), np.eye(count)[products.diagonal().argmin()]])
    search = Search(evaluate, np.zeros(count), np.ones(count), seeds, np.ones(2))
    found = evolve(search, seed, Budget(30, None, population=40), algorithm)
    return bits(found.genes)[found.objectives[:, 0].argmin()].astype(float)


def bits(genes: Floats) -> np.ndarray:
    """Genes cut at 0.5. An empty selection keeps its largest gene."""
    return (genes > 0.5) | (np.arange(genes.shape[1]) == genes.argmax(axis=1, keepdims=True))


def readable(ensemble: EnsembleLike, X: TableLike, y: ColumnLike) -> EnsembleLike:
    """An ensemble as it is, and a list of models with each one wrapped."""
    if not isinstance(ensemble, list | tuple):
        return ensemble
    return Listed.of(ensemble, X, rows_of(X, as_table(X)).column(y, "y"))


def judged_outputs(
    ensemble: EnsembleLike, X: TableLike, y: ColumnLike, votes: bool = False
) -> tuple[Floats, Floats]:
    """The members' outputs, and the outcomes in the same form."""
    column = rows_of(X, as_table(X)).column(y, "y")
    outputs, classes = member_outputs(ensemble, X, votes), classes_of(ensemble)
    if classes is None:
        return outputs, as_numbers(column, "y")[:, None]
    codes = pd.Index(classes).get_indexer(column)
    if (codes < 0).any():
        strays = column[codes < 0].unique().tolist()
        raise InputError(
            f"y holds {quoted(strays)}, but the classes are {quoted(classes.tolist())}."
        )
    return outputs, np.eye(len(classes))[codes]


class Combined:
    """The result of `combine`: a fitted model with `weights_`, which can be audited."""

    def __init__(self, ensemble: EnsembleLike, combiner: Combiner, members: EnsembleLike) -> None:
        self.ensemble, self._combiner, self.weights_ = ensemble, combiner, combiner.weights
        self._members, self.classes_ = members, classes_of(members)
        for name in ("feature_names_in_", "n_features_in_"):
            if hasattr(ensemble, name):
                setattr(self, name, getattr(ensemble, name))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle from trustmo's first release holds the ensemble alone.
        vars(self).update({"_members": state["ensemble"]} | state)

    def predict_proba(self, X: TableLike) -> Floats:
        """Predict the probability of each class. A regression has none, and raises an error.

        Parameters
        ----------
        X : DataFrame or array-like
            The rows to predict, with the columns that were given to `fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, with a column for each of `classes_`.
        """
        if self.classes_ is None:
            raise InputError("A regression has no probabilities.")
        return self._combiner(member_outputs(self._members, X, self._combiner.votes))

    def predict(self, X: TableLike) -> np.ndarray:
        """Predict from the members' combined outputs.

        Parameters
        ----------
        X : DataFrame or array-like
            The rows to predict, with the columns that were given to `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
            A class or an amount for each row.
        """
        outputs = self._combiner(member_outputs(self._members, X, self._combiner.votes))
        return outputs[:, 0] if self.classes_ is None else self.classes_[outputs.argmax(axis=1)]


def combine(
    ensemble: EnsembleLike,
    X: TableLike,
    y: ColumnLike,
    method: str = "least_squares",
    *,
    algorithm: AlgorithmLike = "nsga2",
    random_state: int | None = 0,
) -> Combined:
    """Combine a fitted ensemble's members, or a list of fitted models, in another way.

    Parameters
    ----------
    ensemble : fitted ensemble, or list of fitted models
        One of trustmo's ensembles, or a forest, bagging, voting or AdaBoost ensemble from
        scikit-learn.
    X : DataFrame or array-like
        Rows that the members were not trained on, from which the weights are learnt.
    y : array-like
        The outcome of each row.
    method : {"least_squares", "rank", "subset", "mean", "vote"}, default "least_squares"
        "least_squares" fits the weights, and "rank" lets them fall with each member's rank by
        error. "subset" averages an evolved subset of the members, and "mean" all of them. "vote"
        takes the majority or, for a regression, the median.
    algorithm : str or pymoo algorithm, default "nsga2"
        The optimiser that "subset" uses.
    random_state : int or None, default 0
        The seed that "subset" uses.

    Returns
    -------
    Combined
        A fitted model with `predict`, `predict_proba` and the members' `weights_`.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> X, y = [[0], [1]], [3, 3]
    >>> members = [DummyRegressor(strategy="constant", constant=c).fit(X, y) for c in (2, 6)]
    >>> combine(members, X, y).weights_.round(6).tolist()
    [0.75, 0.25]
    """
    members = readable(ensemble, X, y)
    outputs, targets = judged_outputs(members, X, y)
    combiner = Combiner.of(method, outputs, targets, resolve_seed(random_state), algorithm)
    return Combined(ensemble, combiner, members)
