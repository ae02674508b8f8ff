"""MOEA/D-DU (Yuan, Xu, Wang, Zhang and Yao, IEEE TEVC 2016)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from pymoo.core.population import Population
from scipy.spatial.distance import cdist

from trustmo.core.validation import check_count, check_fraction
from trustmo.optimize.algorithms.base import Directed
from trustmo.optimize.algorithms.geometry import along_and_across, tchebycheff


@dataclass(eq=False, repr=False)
class MOEADDU(Directed):
    """Decomposition in which a child may replace the solution of only a nearby direction.

    A generation's children are evaluated together, where the paper takes them one at a time.

    Parameters
    ----------
    ref_dirs : array-like of shape (n_directions, n_objectives)
        The reference directions. The population has one solution for each.
    n_neighbors : int, default 20
        The number of nearest directions that make up a neighbourhood.
    n_nearest : int, default 5
        The number of nearest directions whose solution a child may replace.
    prob_neighbor_mating : float, default 0.9
        The probability that a mate comes from the neighbourhood, and not the whole population.
    sampling : pymoo Sampling, Population or ndarray, optional
        The first population, or the way to draw it. By default it is uniform within the bounds.
    crossover, mutation : pymoo operators, optional
        By default they are simulated binary crossover and polynomial mutation.
    repair : pymoo Repair, optional
        It is applied to each child before the child is evaluated.
    reduce_objectives : bool, default False
        Whether selection sees only each generation's `essential_objectives`.

    Attributes
    ----------
    opt : pymoo Population
        The non-dominated solutions after a run, which `minimize` returns.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> minimize(get_problem("dtlz2"), MOEADDU(np.eye(3)), ("n_gen", 5), seed=0).F.shape[1]
    3
    """

    _: KW_ONLY
    n_neighbors: int = 20
    n_nearest: int = 5
    prob_neighbor_mating: float = 0.9

    def __post_init__(self) -> None:
        super().__post_init__()
        self.n_neighbors = check_count("n_neighbors", self.n_neighbors)
        self.n_nearest = check_count("n_nearest", self.n_nearest)
        self.prob_neighbor_mating = check_fraction(
            "prob_neighbor_mating", self.prob_neighbor_mating
        )

    def _initialize_advance(self, infills: Population, **kwargs: Any) -> None:
        self.pop = infills[np.arange(self.pop_size) % len(infills)]
        if len(infills) > self.pop_size:
            self._update(infills[self.pop_size :])

    def _infill(self) -> Population:
        rng, size = self.random_state, self.pop_size
        by_distance = cdist(self.weights, self.weights).argsort(axis=1, kind="stable")
        near = by_distance[:, : self.n_neighbors]
        shape = size, self.mating.crossover.n_parents - 1
        neighbours = np.take_along_axis(near, rng.integers(near.shape[1], size=shape), axis=1)
        local = rng.random((size, 1)) < self.prob_neighbor_mating
        mates = np.where(local, neighbours, rng.integers(size, size=shape))
        crossed = self.apply(self.mating.crossover, self.pop[np.column_stack([range(size), mates])])
        return self.apply(self.repair, self.mutated(crossed[:size]))

    def _update(self, offspring: Population) -> None:
        merged, weights = Population.merge(self.pop, offspring), self.weights
        points, holders = self.scaled(self.points(merged)), np.arange(self.pop_size)
        held = tchebycheff(points[holders], weights)
        children = points[self.pop_size :]
        nearest = along_and_across(children, weights)[1].argsort(axis=1)[:, : self.n_nearest]
        offers = tchebycheff(children[:, None], weights[nearest])
        for child, (indices, offer) in enumerate(zip(nearest, offers, strict=True), self.pop_size):
            if len(won := np.flatnonzero(offer <= held[indices])):
                holders[indices[won[0]]], held[indices[won[0]]] = child, offer[won[0]]
        self.pop = merged[holders]
