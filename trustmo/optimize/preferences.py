"""Global physical programming (Messac, 1996; Reynoso-Meza and others, 2014)."""

import numpy as np
from numpy.typing import ArrayLike

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError
from trustmo.optimize.indicators import as_points

# Ribeiro and Reynoso-Meza's limits, for objectives that are scaled from 0 to 1.
SCALED_RANGES = (0, 0.1, 0.2, 0.4, 0.6, 1)
_STEP = 0.1


def physical_programming(points: ArrayLike, ranges: ArrayLike) -> Floats:
    """One score for each solution from stated preferences. Lower is better.

    One objective in a worse range outweighs all the objectives in the range before it.

    Parameters
    ----------
    points : array-like of shape (n_points, n_objectives)
        A row for each solution, with all objectives minimised.
    ranges : array-like of shape (6,) or (n_objectives, 6)
        Six rising limits, for all objectives or for each. They bound five ranges: highly
        desirable, desirable, tolerable, undesirable and highly undesirable.

    Returns
    -------
    ndarray of shape (n_points,)
        Each solution's score.

    Examples
    --------
    >>> ranges = [0, 0.1, 0.2, 0.4, 0.6, 1]
    >>> physical_programming([[0.05, 0.3, 0.15], [0, 0, 0.41]], ranges).round(3).tolist()
    [3.25, 11.105]
    """
    values = as_points(points)
    n_objectives = values.shape[1]
    limits = _checked(ranges, n_objectives)
    steps, penalties = _STEP * np.arange(limits.shape[1]), [0.0]
    for step in steps[1:]:
        penalties.append((n_objectives + 1) * (penalties[-1] + step))
    total = np.zeros(len(values))
    for column, edges in zip(values.T, limits, strict=True):
        passed = np.maximum(np.searchsorted(edges, column, "left") - 1, 0)
        total += np.interp(column, edges, steps) + np.array(penalties)[passed]
    return total


def _checked(ranges: ArrayLike, n_objectives: int) -> Floats:
    advice = "Preference ranges need six limits, from best to worst, for all objectives or for each"
    try:
        limits = np.broadcast_to(np.asarray(ranges, dtype=float), (n_objectives, 6))
    except (TypeError, ValueError) as error:
        raise InputError(f"{advice}, but got {ranges!r:.80}.") from error
    if not (np.isfinite(limits).all() and (np.diff(limits) > 0).all()):
        raise InputError(f"{advice}, but these are out of order.")
    return limits
