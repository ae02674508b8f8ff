"""Which non-dominated members make up an ensemble (Zhang and others, IEEE TEVC 2022)."""

from collections.abc import Callable

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.optimize.selection import best_on, extremes, farthest_first, knee_points, normalised

_MOST_DIVERSE = 50  # This bounds the cost of a prediction.


def _all(points: Floats) -> Ints:
    return np.arange(len(points))


def _best(points: Floats) -> Ints:
    """A member that wins twice counts twice."""
    return np.array([best_on(points, k) for k in range(points.shape[1])])


def _knee(points: Floats) -> Ints:
    inner = np.setdiff1d(_all(points), points.argmax(axis=0))
    if len(inner) <= points.shape[1]:
        return inner if len(inner) else _all(points)
    knees = knee_points(points[inner])
    return inner[knees[: max(1, len(knees) - 1)]]


def _diverse(points: Floats) -> Ints:
    return farthest_first(normalised(points), extremes(points), _MOST_DIVERSE)


STRATEGIES: dict[str, Callable[[Floats], Ints]] = {
    "all": _all,
    "best": _best,
    "knee": _knee,
    "diverse": _diverse,
}
