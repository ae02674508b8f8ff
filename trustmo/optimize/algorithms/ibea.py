"""IBEA (Zitzler and Künzli, PPSN 2004)."""

from typing import Unpack

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import InputError
from trustmo.core.validation import check_number
from trustmo.optimize.algorithms.base import ManyObjective, Options
from trustmo.optimize.algorithms.epsilon import KAPPA, epsilon_losses, epsilon_survivors


class IBEA(ManyObjective):
    """Selects by the epsilon indicator in place of dominance. A smaller `kappa` is harsher.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> minimize(get_problem("dtlz2"), IBEA(20), ("n_gen", 5), seed=0).F.shape[1]
    3
    """

    def __init__(
        self, pop_size: int = 100, *, kappa: float = KAPPA, **options: Unpack[Options]
    ) -> None:
        super().__init__(pop_size, **options)
        # Below this the exponentials differ by more digits than a float holds.
        if not check_number("kappa", kappa) >= 0.02:
            raise InputError(f"kappa must be at least 0.02, but got {kappa}.")
        self.kappa = kappa

    def _matings(self) -> Ints:
        loss = epsilon_losses(self.points(self.pop), self.kappa).sum(axis=0)
        one, other = super()._matings(), super()._matings()
        return np.where(loss[one] <= loss[other], one, other)

    def _survivors(self, points: Floats) -> Ints:
        return epsilon_survivors(points, self.pop_size, self.kappa)
