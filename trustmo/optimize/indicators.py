"""Measures of a set of objective vectors, one to a row, all minimised."""

import moocore
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from trustmo.core.arrays import Bools, Floats
from trustmo.core.errors import InputError

# From this many objectives the exact volume takes seconds; the approximation is within 0.2%.
_APPROXIMATE_FROM = 8


def as_points(points: ArrayLike, name: str = "points") -> Floats:
    try:
        array = np.asarray(points, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a table of numbers: {error}") from error
    if array.ndim != 2 or not array.size:
        raise InputError(
            f"{name} must have a row for each point and a column for each objective, "
            f"but has shape {array.shape}."
        )
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinite values.")
    return array


def dominates(a: Floats, b: Floats, tolerance: float = 0.0) -> Bools:
    """Whether `a` is nowhere worse than `b` and somewhere better, along the last axis."""
    return np.all(a <= b + tolerance, axis=-1) & np.any(a < b - tolerance, axis=-1)


def hypervolume(points: ArrayLike, reference: ArrayLike) -> float:
    """Measure the volume that the points dominate, up to a reference point. Higher is better.

    It is exact up to seven objectives, and a deterministic approximation beyond.

    Parameters
    ----------
    points : array-like of shape (n_points, n_objectives)
        A row for each solution, with all objectives minimised.
    reference : array-like of shape (n_objectives,)
        The worst value of each objective that still counts.

    Returns
    -------
    float
        The volume.

    Examples
    --------
    >>> hypervolume([[0.25, 0.75], [0.5, 0.5], [0.75, 0.25]], reference=[1, 1])
    0.375
    """
    array, corner = as_points(points), np.asarray(reference, dtype=float)
    if corner.shape != array.shape[1:] or not np.isfinite(corner).all():
        raise InputError(f"reference must hold {array.shape[1]} numbers, but got {reference!r}.")
    measure = moocore.hypervolume if len(corner) < _APPROXIMATE_FROM else moocore.hv_approx
    return float(measure(array, ref=corner))


def maximum_spread(points: ArrayLike) -> float:
    """Measure the diagonal of the box that holds the points (Zitzler, Deb and Thiele, 2000).

    Parameters
    ----------
    points : array-like of shape (n_points, n_objectives)
        A row for each solution, with all objectives minimised.

    Returns
    -------
    float
        The length of the diagonal. Higher means that the front reaches further.

    Examples
    --------
    >>> maximum_spread([[0, 4], [3, 0]])
    5.0
    """
    return float(np.linalg.norm(np.ptp(as_points(points), axis=0)))


def pure_diversity(points: ArrayLike) -> float:
    """Measure the pure diversity of the points (Wang, Jin and Yao, 2017).

    This uses the greedy linking that gives the published values. It grows with the number of
    points and with their scale, so compare like with like.

    Parameters
    ----------
    points : array-like of shape (n_points, n_objectives)
        A row for each solution, with all objectives minimised.

    Returns
    -------
    float
        The summed dissimilarity of linked points. Higher is more diverse.

    Examples
    --------
    >>> round(pure_diversity([[0, 1], [0.25, 0.75], [1, 0]]))
    1024
    """
    array = as_points(points)
    distance = cdist(array, array, "minkowski", p=0.1)
    np.fill_diagonal(distance, np.inf)
    cluster = np.arange(len(array))
    nearest = distance.min(axis=1)
    active = np.ones(len(array), dtype=bool)
    total = 0.0
    while np.count_nonzero(active) > 1:
        i = int(np.argmax(np.where(active, nearest, -np.inf)))
        j = int(np.argmin(distance[i]))
        if cluster[i] != cluster[j]:
            total += distance[i, j]
            cluster[cluster == cluster[j]] = cluster[i]
            active[i] = False
        distance[i, j] = distance[j, i] = np.inf
        nearest[[i, j]] = distance[[i, j]].min(axis=1)
    return float(total)
