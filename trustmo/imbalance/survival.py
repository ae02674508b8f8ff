"""Selection by front, with a measure of diversity in place of crowding."""

from collections.abc import Callable

import moocore
import numpy as np
from pymoo.core.population import Population

from trustmo.core.arrays import Floats, Ints
from trustmo.optimize.algorithms.base import ManyObjective


class DiverseFronts(ManyObjective):
    """`diversity` scores a population's genes, higher being better. Parents win tournaments."""

    def __init__(self, pop_size: int, diversity: Callable[[np.ndarray], Floats]) -> None:
        super().__init__(pop_size)
        self.diversity = diversity

    def _matings(self) -> Ints:
        # The population is kept in order of merit.
        return np.minimum(super()._matings(), super()._matings())

    def _update(self, offspring: Population) -> None:
        merged = Population.merge(self.pop, offspring)
        ranks = moocore.pareto_rank(self.points(merged))
        order = np.lexsort((-self.diversity(merged.get("X")), ranks))
        self.pop = merged[order[: self.pop_size]]
