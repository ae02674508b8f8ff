"""IBEA (Zitzler and Künzli, PPSN 2004)."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import InputError
from trustmo.core.validation import check_number
from trustmo.optimize.algorithms.base import ManyObjective
from trustmo.optimize.algorithms.epsilon import KAPPA, epsilon_losses, epsilon_survivors


@dataclass(eq=False, repr=False)
class IBEA(ManyObjective):
    """An optimiser that selects by the epsilon indicator in place of dominance.

    Parameters
    ----------
    pop_size : int, default 100
        The number of solutions in the population.
    kappa : float, default 0.05
        The scale of the fitness, at least 0.02. A smaller value penalises dominated solutions
        more.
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
    >>> minimize(get_problem("dtlz2"), IBEA(20), ("n_gen", 5), seed=0).F.shape[1]
    3
    """

    _: KW_ONLY
    kappa: float = KAPPA

    def __post_init__(self) -> None:
        super().__post_init__()
        # Below this the exponentials differ by more digits than a float holds.
        if not check_number("kappa", self.kappa) >= 0.02:
            raise InputError(f"kappa must be at least 0.02, but got {self.kappa}.")

    def _matings(self) -> Ints:
        loss = epsilon_losses(self.points(self.pop), self.kappa).sum(axis=0)
        one, other = super()._matings(), super()._matings()
        return np.where(loss[one] <= loss[other], one, other)

    def _survivors(self, points: Floats) -> Ints:
        return epsilon_survivors(points, self.pop_size, self.kappa)
