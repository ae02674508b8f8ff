"""Picks solutions from a front of minimised objectives."""

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.optimize.indicators import fractional_distances


def normalised(points: Floats) -> Floats:
    """Each objective scaled from 0 (best) to 1 (worst); a constant one is 0."""
    span = np.ptp(points, axis=0)
    return (points - points.min(axis=0)) / np.where(span > 0, span, 1)


def best_on(points: Floats, objective: int) -> int:
    """The best on one objective; ties go to the best on the others."""
    return int(np.lexsort((normalised(points).sum(axis=1), points[:, objective].round(12)))[0])


def knee(points: Floats) -> int:
    """The point that bulges furthest from the plane through the front's extremes."""
    scaled = normalised(points)
    n_objectives = scaled.shape[1]
    normal: Floats = np.ones(n_objectives)
    extremes: list[int] = []
    for column in scaled.T:
        extremes += [i for i in np.argsort(-column)[:n_objectives] if i not in extremes][:1]
    if len(extremes) == n_objectives and np.linalg.cond(scaled[extremes]) < 1e8:
        plane = np.linalg.solve(scaled[extremes], normal)
        # A plane that tilts the other way would reward being worse on an objective.
        normal = plane if (plane > 0).all() else normal
    return int(np.argmin(scaled @ normal))


def diverse_subset(points: Floats, size: int) -> Ints:
    """Each objective's best, then repeatedly the point farthest from those chosen."""
    scaled = normalised(points)
    power = 1 / scaled.shape[1]
    chosen = list(dict.fromkeys(best_on(points, k) for k in range(scaled.shape[1])))[:size]
    gap = fractional_distances(scaled, scaled[chosen], power).min(axis=1)
    while len(chosen) < min(size, len(points)):
        gap[chosen] = -1
        chosen.append(int(np.argmax(gap)))
        gap = np.minimum(gap, fractional_distances(scaled, scaled[chosen[-1:]], power)[:, 0])
    return np.array(chosen)
