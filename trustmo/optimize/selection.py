"""Picks solutions from a front of minimised objectives."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from trustmo.core.arrays import Floats, Ints
from trustmo.core.validation import check_count, check_number
from trustmo.optimize.indicators import as_points


def normalised(points: Floats) -> Floats:
    """Each objective scaled from 0 (best) to 1 (worst); a constant one is 0."""
    span = np.ptp(points, axis=0)
    return (points - points.min(axis=0)) / np.where(span > 0, span, 1)


def best_on(points: Floats, objective: int) -> int:
    """The best on one objective; ties go to the best on the others."""
    return int(np.lexsort((normalised(points).sum(axis=1), points[:, objective].round(12)))[0])


def extremes(points: Floats) -> list[int]:
    """Each objective's best, then each one's worst."""
    return list(dict.fromkeys([*points.argmin(axis=0).tolist(), *points.argmax(axis=0).tolist()]))


def bulges(points: Floats) -> Floats:
    """Each point's distance from the plane through the front's extremes, on the ideal side."""
    scaled = normalised(points)
    n_objectives = scaled.shape[1]
    normal: Floats = np.ones(n_objectives)
    corners: list[int] = []
    for column in scaled.T:
        corners += [i for i in np.argsort(-column)[:n_objectives] if i not in corners][:1]
    if len(corners) == n_objectives and np.linalg.cond(scaled[corners]) < 1e8:
        plane = np.linalg.solve(scaled[corners], normal)
        # A plane that tilts the other way would reward being worse on an objective.
        normal = plane if (plane > 0).all() else normal
    return (1 - scaled @ normal) / np.linalg.norm(normal)


def knee(points: Floats) -> int:
    return int(np.argmax(bulges(points)))


def knee_points(points: ArrayLike, radius: float = 0.25) -> Ints:
    """Find a front's knees, where a small gain costs a large loss (Zhang, Tian and Jin, 2015).

    Parameters
    ----------
    points : array-like of shape (n_points, n_objectives)
        A row for each solution, with all objectives minimised.
    radius : float, default 0.25
        Each knee suppresses the points within this share of the range on every objective.

    Returns
    -------
    ndarray of int
        The indices of the knees, the one that bulges most first.

    Examples
    --------
    >>> int(knee_points([[0, 1], [0.2, 0.3], [0.6, 0.2], [1, 0]])[0])
    1
    """
    scaled, reach = normalised(as_points(points)), check_number("radius", radius)
    free, knees = np.ones(len(scaled), dtype=bool), []
    for point in np.argsort(-bulges(scaled), kind="stable"):
        if free[point]:
            knees.append(point)
            free &= (np.abs(scaled - scaled[point]) > reach).any(axis=1)
    return np.array(knees)


def diverse_subset(points: ArrayLike, size: int) -> Ints:
    """Pick each objective's best point, then repeatedly the farthest from those picked.

    Parameters
    ----------
    points : array-like of shape (n_points, n_objectives)
        A row for each solution, with all objectives minimised.
    size : int
        The largest number of points to pick.

    Returns
    -------
    ndarray of int
        The indices of the points, in the order in which they were picked.

    Examples
    --------
    >>> diverse_subset([[0, 1], [0.1, 0.9], [0.5, 0.5], [0.7, 0.3], [1, 0]], 3).tolist()
    [0, 4, 2]
    """
    values = as_points(points)
    bests = list(dict.fromkeys(best_on(values, k) for k in range(values.shape[1])))
    return farthest_first(normalised(values), bests, check_count("size", size))


def farthest_first(points: Floats, start: Sequence[int], size: int) -> Ints:
    """Distance is Minkowski's with p = 1/m, which still tells points apart in m dimensions."""
    chosen, power = list(start[:size]), 1 / points.shape[1]
    distance = cdist(points[chosen], points, "minkowski", p=power).min(axis=0)
    distance[chosen] = -1
    while len(chosen) < min(size, len(points)):
        chosen.append(int(np.argmax(distance)))
        from_last = cdist(points[chosen[-1:]], points, "minkowski", p=power)[0]
        distance = np.minimum(distance, from_last)
        distance[chosen[-1]] = -1
    return np.array(chosen)
