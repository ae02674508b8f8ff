"""E-MOSAIC (Fernandes, de Carvalho and Yao, IEEE TKDE 2020)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ux import UX

from trustmo.core.arrays import Floats, Ints
from trustmo.core.seeds import stream
from trustmo.core.types import ColumnLike, TableLike
from trustmo.core.validation import check_count
from trustmo.ensemble.breeding import bred_search, budget_of
from trustmo.ensemble.combining import Combiner
from trustmo.ensemble.disagreement import failure_credit
from trustmo.ensemble.population import NetworkClassifier
from trustmo.imbalance.survival import DiverseFronts
from trustmo.optimize.algorithms.registry import AlgorithmLike
from trustmo.optimize.runner import Generation, evolve

_FEWEST_OF_A_CLASS, _MOST_OF_A_CLASS = 20, 500  # Enough to learn from, and quick to train.
_SWAP_RATE = 0.05  # A child keeps most of its parents' rows.


@dataclass(eq=False, repr=False)
class GeneticSamplingClassifier(NetworkClassifier):
    """Evolves balanced samples of the rows. Each trains a network, and the networks vote.

    The objectives are the classes' recalls on all the training rows, with ties broken by pairwise
    failure credit. The generation whose vote has the best G-mean is kept. The paper's full text
    was not at hand, so these details and the operators are ours.

    Parameters
    ----------
    rows_per_class : int, optional
        The rows of each class in a sample, which may repeat. By default it is the size of the
        rarest class, within 20 to 500.
    algorithm : str or pymoo algorithm, optional
        An optimiser to use in place of the selection above.
    population_size : int, default 30
        The number of samples in each generation.
    generations : int, default 10
        The number of generations to evolve.
    hidden_units : int, default 16
        The size of each network's one hidden layer.
    epochs : int, default 30
        The number of passes that each network makes over its sample.
    learning_rate : float, default 0.05
        The step size with which the networks are trained.
    time_limit : float, optional
        The seconds after which no further generation starts.
    random_state : int, RandomState or None, default 0
        The seed. The same seed gives the same model, and None draws a new seed.
    progress : bool, default False
        Whether to show a progress bar.

    Attributes
    ----------
    samples_ : ndarray of int
        The indices of each member's training rows.
    front_ : DataFrame
        Each member's recall of each class.
    classes_ : ndarray
        The class labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> import trustmo as tm
    >>> X, y = tm.datasets.load_wine(return_X_y=True)
    >>> model = GeneticSamplingClassifier(population_size=6, generations=2).fit(X, y)
    >>> y.iloc[model.samples_[0]].value_counts().tolist()
    [48, 48, 48]
    """

    _: KW_ONLY
    rows_per_class: int | None = None
    algorithm: AlgorithmLike | None = None
    population_size: int = 30
    generations: int = 10
    hidden_units: int = 16
    epochs: int = 30
    learning_rate: float = 0.05
    time_limit: float | None = None
    random_state: int | np.random.RandomState | None = 0
    progress: bool = False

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
        >>> model = GeneticSamplingClassifier(population_size=4, generations=1, epochs=2)
        >>> model.fit(X, y).n_features_in_
        1
        """
        budget = budget_of(self.population_size, self.generations)
        size = budget.population
        inputs, targets = self._prepared(X, y)
        codes, sizes = targets.argmax(axis=1), targets.sum(axis=0).astype(int)
        usual = int(np.clip(sizes.min(), _FEWEST_OF_A_CLASS, _MOST_OF_A_CLASS))
        each = usual if self.rows_per_class is None else self.rows_per_class
        each = check_count("rows_per_class", each)
        # A gene from 0 to 1 picks a row of its slot's class, so every sample is balanced.
        slots = np.repeat(np.arange(len(sizes)), each)
        by_class, starts = np.argsort(codes, kind="stable"), np.cumsum(sizes) - sizes
        plan, n_slots = self._plan(self.epochs, len(slots), 1e-3), len(slots)

        def rows_of(genes: Floats) -> Ints:
            return by_class[starts[slots] + (genes[:, :n_slots] * sizes[slots]).astype(int)]

        def gradient(raw: Floats, rows: Ints) -> Floats:
            return self._linked(raw) - np.eye(len(sizes))[:, slots[rows]]

        def decisions(genes: Floats) -> Ints:
            return self._networks.outputs(genes[:, n_slots:], inputs).argmax(axis=1)

        def recalls(predicted: Ints) -> Floats:
            return (predicted == codes) @ targets / sizes

        def g_mean(genes: Floats) -> float:
            votes = np.eye(len(sizes))[decisions(genes)].sum(axis=0).argmax(axis=1)
            return float(np.log(recalls(votes) + 1e-6).mean())

        with self._fitting() as (seed, pool):
            rng, kept = stream(seed, "genetic sampling"), list[Floats]()

            def trained(genes: Floats, parents: Generation | None = None) -> Floats:
                """A member's genes are its sample, then the weights that it trained."""
                if parents is not None:
                    kept[:] = [max([*kept, parents.genes], key=g_mean)]
                fresh = self._networks.fresh(len(genes), rng)
                weights = self._networks.trained(fresh, inputs[rows_of(genes)], gradient, plan, rng)
                return np.hstack([genes[:, :n_slots], weights])

            seeds = trained(rng.random((size, n_slots)))
            operators = UX(prob=1.0), _Swap()
            search = bred_search(
                lambda g: 1 - recalls(decisions(g)), seeds, len(sizes), operators, trained
            )
            own = DiverseFronts(size, lambda genes: failure_credit(decisions(genes) != codes))
            last = evolve(search, seed, budget, self.algorithm or own, pool).last
            best = max([last.genes, *kept], key=g_mean)
        self.samples_, self._genes = rows_of(best), best[:, n_slots:]
        front = pd.DataFrame(recalls(decisions(best)), columns=self.classes_)
        self.front_ = front.rename_axis("member")
        self._combiner = Combiner(np.full(len(best), 1 / len(best)), votes=True)
        return self


class _Swap(Mutation):
    def _do(
        self, problem: Problem, X: Floats, *, random_state: np.random.Generator, **kwargs: Any
    ) -> Floats:
        return np.where(random_state.random(X.shape) < _SWAP_RATE, random_state.random(X.shape), X)
