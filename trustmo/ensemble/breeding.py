"""pymoo operators for networks, and the search that uses them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pymoo.core.crossover import Crossover
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from scipy.special import expit

from trustmo.core.arrays import Floats
from trustmo.core.validation import check_count
from trustmo.optimize.runner import Budget, Generation, Search


class WeightCrossover(Crossover):
    """Each weight of each child lies at a random point between the parents'."""

    def __init__(self) -> None:
        super().__init__(n_parents=2, n_offsprings=2, prob=1.0)

    def _do(
        self, problem: Problem, X: Floats, *, random_state: np.random.Generator, **kwargs: Any
    ) -> Floats:
        share = random_state.random(X.shape[1:])
        return share * X + (1 - share) * X[::-1]


class DifferenceCrossover(Crossover):
    """DIVACE's: one parent plus a normal multiple of two others' difference, whose variance anneals."""

    def __init__(self, generations: int) -> None:
        super().__init__(n_parents=3, n_offsprings=1, prob=0.8)
        self.annealing = generations / 4

    def _do(
        self, problem: Problem, X: Floats, *, random_state: np.random.Generator, **kwargs: Any
    ) -> Floats:
        generation = getattr(kwargs.get("algorithm"), "n_gen", 1)
        spread = np.sqrt(2 - expit(generation - self.annealing))
        return (X[0] + random_state.normal(0, spread, (X.shape[1], 1)) * (X[1] - X[2]))[None]


class GaussianMutation(Mutation):
    """`spread` is one standard deviation, or one for each gene."""

    def __init__(self, spread: Floats | float, rate: float = 1.0) -> None:
        super().__init__()
        self.spread, self.rate = spread, rate

    def _do(
        self, problem: Problem, X: Floats, *, random_state: np.random.Generator, **kwargs: Any
    ) -> Floats:
        hit = random_state.random(X.shape) < self.rate
        return X + np.where(hit, self.spread * random_state.standard_normal(X.shape), 0)


def budget_of(population_size: int, generations: int, archive_size: int | None = None) -> Budget:
    size = check_count("population_size", population_size, minimum=4)
    steps = check_count("generations", generations)
    return Budget(steps, patience=None, population=size, archive_size=archive_size or 2 * size)


def bred_search(
    evaluate: Callable[[Floats], Floats],
    seeds: np.ndarray,
    n_objectives: int,
    operators: tuple[Crossover, Mutation],
    improve: Callable[[Floats, Generation], Floats] | None = None,
    relative: bool = False,
) -> Search:
    """A search whose genes have no bounds, since its own operators make the children."""
    edge = np.full(seeds.shape[1], np.inf)
    return Search(evaluate, -edge, edge, seeds, np.ones(n_objectives), improve, operators, relative)
