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
    """Selects by the epsilon indicator in place of dominance. A smaller `kappa` is harsher.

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
