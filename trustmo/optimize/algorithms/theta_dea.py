"""θ-DEA (Yuan, Xu, Wang and Yao, IEEE TEVC 2016)."""

from dataclasses import KW_ONLY, dataclass

import moocore
import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.core.validation import check_number
from trustmo.optimize.algorithms.base import Directed
from trustmo.optimize.algorithms.geometry import along_and_across

_THETA_ON_AXES = 1e6  # Holds a solution on each axis, which the normalisation needs.


@dataclass(eq=False, repr=False)
class ThetaDEA(Directed):
    """Ranks solutions within clusters around directions. `theta` is the price of straying.

    Examples
    --------
    >>> from pymoo.optimize import minimize
    >>> from pymoo.problems import get_problem
    >>> minimize(get_problem("dtlz2"), ThetaDEA(np.eye(3)), ("n_gen", 5), seed=0).F.shape[1]
    3
    """

    crossover_eta = 30

    _: KW_ONLY
    theta: float = 5.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.theta = check_number("theta", self.theta)

    def _survivors(self, points: Floats) -> Ints:
        ranks = moocore.pareto_rank(points)
        kept = np.flatnonzero(ranks <= np.sort(ranks)[: self.pop_size][-1])
        cluster, score = theta_scores(self.scaled(points[kept]), self.weights, self.theta)
        order = np.lexsort((score, cluster))
        level = np.arange(len(order)) - np.searchsorted(cluster[order], cluster[order])
        by_level = np.lexsort((self.random_state.random(len(order)), level))
        return kept[order[by_level[: self.pop_size]]]


def theta_scores(points: Floats, weights: Floats, theta: float) -> tuple[Ints, Floats]:
    """Each point's nearest direction, and its score there."""
    along, across = along_and_across(points, weights)
    cluster, each = across.argmin(axis=1), np.arange(len(points))
    on_axis = (weights > 1e-4 * weights.max(axis=1, keepdims=True)).sum(axis=1) == 1
    price = np.where(on_axis[cluster], _THETA_ON_AXES, theta)
    return cluster, along[each, cluster] + price * across[each, cluster]
