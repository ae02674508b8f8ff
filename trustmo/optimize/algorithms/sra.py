"""SRA (Li, Tang, Li and Yao, IEEE TEVC 2016)."""

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.optimize.algorithms.base import ManyObjective
from trustmo.optimize.algorithms.epsilon import epsilon_losses
from trustmo.optimize.selection import normalised


class SRA(ManyObjective):
    """Ranks by a convergence and a diversity indicator, picked at random for each comparison.

    This is the form used for fair ensembles: objectives are normalised, and each solution is
    set against all the others.

    Parameters
    ----------
    pop_size : int, default 100
        The number of solutions in the population.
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
    >>> minimize(get_problem("dtlz2"), SRA(20), ("n_gen", 5), seed=0).F.shape[1]
    3
    """

    def _survivors(self, points: Floats) -> Ints:
        rng = self.random_state
        convergence = -epsilon_losses(points, adaptive=False).sum(axis=0)
        indicators = [shifted_distances(points).tolist(), convergence.tolist()]
        order, probability = list(range(len(points))), rng.uniform(0.4, 0.6)
        # Each swap depends on the one before, so a sweep cannot be vectorised.
        for picks in (rng.random((self.pop_size, len(points) - 1)) < probability).tolist():
            before = order.copy()
            for i, pick in enumerate(picks):
                if indicators[pick][order[i]] < indicators[pick][order[i + 1]]:
                    order[i], order[i + 1] = order[i + 1], order[i]
            if order == before:
                break
        return np.array(order[: self.pop_size])


def shifted_distances(points: Floats) -> Floats:
    """The distance to the nearest other point, counting only where that one is worse."""
    squares = np.diag(np.full(len(points), np.inf))
    for column in normalised(points).T:
        squares += np.maximum(column - column[:, None], 0) ** 2
    return np.sqrt(squares.min(axis=1))
