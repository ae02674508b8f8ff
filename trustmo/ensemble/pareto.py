"""Ensembles of the networks on a Pareto front: DIVACE, MRNCL and their kin."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Self

import moocore
import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import InputError
from trustmo.core.seeds import stream
from trustmo.core.types import ColumnLike, TableLike
from trustmo.core.validation import check_choice, check_number
from trustmo.ensemble import effort
from trustmo.ensemble.breeding import DifferenceCrossover, GaussianMutation, bred_search, budget_of
from trustmo.ensemble.combining import COMBINERS, Combiner
from trustmo.ensemble.disagreement import failure_credit
from trustmo.ensemble.population import NetworkClassifier, NetworkEnsemble, NetworkRegressor
from trustmo.ensemble.strategies import STRATEGIES
from trustmo.optimize.algorithms.registry import AlgorithmLike
from trustmo.optimize.runner import Generation, evolve

_MUTATION_SPREAD, _MUTATION_RATE = 0.1**0.5, 0.05  # Noise of variance 0.1, on 5% of weights.
_MAXIMISED = ("ncl", "pfc", "pred25")


@dataclass(eq=False, repr=False)
class _Pareto(NetworkEnsemble):
    _own_objectives: ClassVar[tuple[str, ...]]

    objectives: Sequence[str] = ("error", "ncl")
    _: KW_ONLY
    selection: str = "all"
    combiner: str = "mean"
    algorithm: AlgorithmLike = "nsga2"
    population_size: int = 30
    generations: int = 15
    hidden_units: int = 8
    epochs: int = 5
    learning_rate: float = 0.02
    penalty: float = 3.0
    time_limit: float | None = None
    random_state: int | np.random.RandomState | None = 0
    progress: bool = False

    @property
    def _names(self) -> list[str]:
        return [self.objectives] if isinstance(self.objectives, str) else list(self.objectives)

    def fit(self, X: TableLike, y: ColumnLike) -> Self:
        """Evolve the members on labelled rows, and combine those selected.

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
        >>> model = ParetoEnsembleClassifier(population_size=4, generations=1)
        >>> model.fit(X, y).n_features_in_
        1
        """
        known = ("error", "ncl", "regularization", *self._own_objectives)
        for name in self._names:
            check_choice("objective", name, known)
        check_choice("selection", self.selection, STRATEGIES)
        check_choice("combiner", self.combiner, COMBINERS)
        budget = budget_of(self.population_size, self.generations)
        size = budget.population
        inputs, targets = self._prepared(X, y)
        weight_decay = check_number("penalty", self.penalty) / len(inputs)
        weights = self._row_weights(targets)
        plan = self._plan(self.epochs, len(inputs), weight_decay)

        def gradient(raw: Floats, rows: Ints) -> Floats:
            return (self._linked(raw) - targets[rows].T) * weights[rows]

        def evaluate(genes: Floats) -> Floats:
            return _minimised(self._scores(genes, inputs, targets))

        with self._fitting() as (seed, pool):
            rng = stream(seed, "pareto ensemble")

            def trained(genes: Floats, parents: Generation | None = None) -> Floats:
                return self._networks.trained(genes, inputs, gradient, plan, rng)

            seeds = trained(self._networks.fresh(size, rng))
            if (count := evaluate(seeds).shape[1]) < 2:
                raise InputError("A Pareto ensemble needs two or more objectives.")
            mutation = GaussianMutation(_MUTATION_SPREAD, _MUTATION_RATE)
            operators = DifferenceCrossover(budget.generations), mutation
            relative = bool({"ncl", "pfc"} & set(self._names))
            search = bred_search(evaluate, seeds, count, operators, trained, relative)
            genes = evolve(search, seed, budget, self.algorithm, pool).last.genes
            scores = self._scores(genes, inputs, targets)
            front = moocore.is_nondominated(np.nan_to_num(_minimised(scores)))
            self.front_ = scores[front].reset_index(drop=True).rename_axis("member")
            self.selected_ = STRATEGIES[self.selection](np.nan_to_num(_minimised(self.front_)))
            self._genes = genes[front][self.selected_]
            outputs = self._members(self._genes, inputs)
            self._combiner = Combiner.of(self.combiner, outputs, targets, seed)
        return self

    def _scores(self, genes: Floats, inputs: Floats, targets: Floats) -> pd.DataFrame:
        outputs, columns = self._members(genes, inputs), {}
        for name in self._names:
            if name in ("error", "ncl"):
                centre = targets if name == "error" else outputs.mean(axis=0)
                columns[name] = ((outputs - centre) ** 2).mean(axis=(1, 2))
            elif name == "regularization":
                columns[name] = (genes[:, : self._networks.n_weights] ** 2).sum(axis=1)
            else:
                columns |= self._own_scores(name, outputs, targets)
        return pd.DataFrame(columns)

    def _own_scores(self, name: str, outputs: Floats, targets: Floats) -> dict[str, Floats]:
        raise NotImplementedError

    def _row_weights(self, targets: Floats) -> Floats:
        return np.ones(len(targets))


def _minimised(scores: pd.DataFrame) -> Floats:
    turned = scores.columns.isin(_MAXIMISED) | scores.columns.str.startswith("recall of ")
    return np.where(turned, -scores, scores)


class ParetoEnsembleClassifier(_Pareto, NetworkClassifier):
    """Evolves small networks on several objectives, and combines the non-dominated ones.

    The operators are DIVACE's, with a few epochs of training for each child. Other details are
    ours: ReLU networks (MRNCL has RBF ones), Adam, NSGA-II, and scores on the training rows.

    Parameters
    ----------
    objectives : list of str, default ("error", "ncl")
        "error" with "ncl" or "pfc" is DIVACE, and adding "regularization" is MRNCL.
        "class_recall" gives one objective for each class, and trains with balanced classes.
    selection : {"all", "best", "knee", "diverse"}, default "all"
        Which members of the front are used: all, the best on each objective, the knees, or up to
        50 that lie far apart.
    combiner : {"mean", "vote", "rank", "least_squares", "subset"}, default "mean"
        How the members' outputs are combined, as in `combine`.
    algorithm : str or pymoo algorithm, default "nsga2"
        The optimiser, by a name such as "nsga2", "sra" or "two_arch2", or as an unused pymoo
        object.
    population_size : int, default 30
        The number of members in each generation.
    generations : int, default 15
        The number of generations to evolve.
    hidden_units : int, default 8
        The size of each network's one hidden layer.
    epochs : int, default 5
        The number of passes over the training rows for each child.
    learning_rate : float, default 0.02
        The step size with which the networks are trained.
    penalty : float, default 3.0
        The penalty on the squared weights in that training, against the loss summed over the
        rows.
    time_limit : float, optional
        The seconds after which no further generation starts.
    random_state : int, RandomState or None, default 0
        The seed. The same seed gives the same model, and None draws a new seed.
    progress : bool, default False
        Whether to show a progress bar.

    Attributes
    ----------
    front_ : DataFrame
        The objectives of each non-dominated member on the training rows.
    selected_ : ndarray of int
        The rows of `front_` that are used.
    classes_ : ndarray
        The class labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> import trustmo as tm
    >>> X, y = tm.datasets.load_iris(return_X_y=True)
    >>> model = ParetoEnsembleClassifier(["error", "pfc"], generations=4).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.85
    True
    """

    _own_objectives = ("pfc", "class_recall")

    def _own_scores(self, name: str, outputs: Floats, targets: Floats) -> dict[str, Floats]:
        right = outputs.argmax(axis=-1) == targets.argmax(axis=-1)
        if name == "pfc":
            return {name: failure_credit(~right)}
        recalls = right @ targets / targets.sum(axis=0)
        return {
            f"recall of {label}": own for label, own in zip(self.classes_, recalls.T, strict=True)
        }

    def _row_weights(self, targets: Floats) -> Floats:
        balanced = targets @ (1 / targets.mean(axis=0)) / targets.shape[1]
        return balanced if "class_recall" in self._names else np.ones(len(targets))


class ParetoEnsembleRegressor(_Pareto, NetworkRegressor):
    """The same as `ParetoEnsembleClassifier`, for amounts.

    Objectives may also be those of `effort_scores`. Minku and Yao's effort ensemble is
    ``objectives=["mmre", "pred25", "lsd"], selection="best"``. With a relative error among the
    objectives, members learn, and are averaged in, the logarithm; that, and NSGA-II in place of
    HaD-MOEA, is ours.

    Parameters
    ----------
    objectives : list of str, default ("error", "ncl")
        Two or more of "error", "ncl", "regularization" and the measures of `effort_scores`.
    selection : {"all", "best", "knee", "diverse"}, default "all"
        Which members of the front are used: all, the best on each objective, the knees, or up to
        50 that lie far apart.
    combiner : {"mean", "vote", "rank", "least_squares", "subset"}, default "mean"
        How the members' outputs are combined, as in `combine`.
    algorithm : str or pymoo algorithm, default "nsga2"
        The optimiser, by a name such as "nsga2", "sra" or "two_arch2", or as an unused pymoo
        object.
    population_size : int, default 30
        The number of members in each generation.
    generations : int, default 15
        The number of generations to evolve.
    hidden_units : int, default 8
        The size of each network's one hidden layer.
    epochs : int, default 5
        The number of passes over the training rows for each child.
    learning_rate : float, default 0.02
        The step size with which the networks are trained.
    penalty : float, default 3.0
        The penalty on the squared weights in that training, against the loss summed over the
        rows.
    time_limit : float, optional
        The seconds after which no further generation starts.
    random_state : int, RandomState or None, default 0
        The seed. The same seed gives the same model, and None draws a new seed.
    progress : bool, default False
        Whether to show a progress bar.

    Attributes
    ----------
    front_ : DataFrame
        The objectives of each non-dominated member on the training rows.
    selected_ : ndarray of int
        The rows of `front_` that are used.

    Examples
    --------
    >>> size = np.linspace(1, 5, 40)[:, None]
    >>> model = ParetoEnsembleRegressor(["mmre", "pred25", "lsd"], selection="best")
    >>> bool(model.fit(size, np.exp(size[:, 0])).front_["mmre"].min() < 0.1)
    True
    """

    _own_objectives = effort.MEASURES

    def _takes_logarithms(self, amounts: Floats) -> bool:
        if relative := bool(set(self._names) & set(effort.RELATIVE)):
            effort.check_efforts(amounts)
        return relative

    def _own_scores(self, name: str, outputs: Floats, targets: Floats) -> dict[str, Floats]:
        truth, predicted = self._restored(targets[:, 0]), self._restored(outputs[..., 0])
        return {name: effort.effort_measure(name, truth, predicted)}
