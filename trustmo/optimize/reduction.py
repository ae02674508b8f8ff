"""NCIE: drops objectives that others make redundant (Wang and Yao, Soft Computing, 2016)."""

from math import isqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr
from scipy.stats import rankdata

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import InputError
from trustmo.core.validation import check_number
from trustmo.optimize.indicators import as_points

FEWEST_POINTS = 4  # With fewer there is one bin, and so no information.


def ncie_matrix(points: ArrayLike) -> Floats:
    """How the objectives of non-dominated points move together: below 0, they conflict.

    Each entry is the mutual information of two objectives' rank bins, signed by their covariance.

    Parameters
    ----------
    points : array-like of shape (n_points, n_objectives)
        A row for each non-dominated solution, with all objectives minimised. At least four are
        needed.

    Returns
    -------
    ndarray of shape (n_objectives, n_objectives)
        The nonlinear correlation of each pair, from −1 to 1. It is 0 for a constant objective.

    Examples
    --------
    >>> x = np.linspace(0, 1, 16)
    >>> ncie_matrix(np.column_stack([x, x**3, 1 - x]))[0].round(6).tolist()
    [1.0, 1.0, -1.0]
    """
    values = as_points(points)
    if len(values) < FEWEST_POINTS:
        raise InputError(f"NCIE needs at least {FEWEST_POINTS} points, but got {len(values)}.")
    n_points, n_objectives = values.shape
    n_bins = isqrt(n_points)
    bins = (rankdata(values, "min", axis=0) - 1).astype(int) * n_bins // n_points

    def entropy(codes: Ints) -> float:
        return entr(np.bincount(codes) / n_points).sum() / np.log(n_bins)

    joint = np.array([[entropy(one * n_bins + other) for other in bins.T] for one in bins.T])
    shared = np.maximum(joint.diagonal()[:, None] + joint.diagonal() - joint, 0)
    matrix = np.sign(np.cov(values, rowvar=False)).reshape(n_objectives, -1) * shared
    varies = np.ptp(values, axis=0) > 0
    np.fill_diagonal(matrix, 1)
    return np.where(varies[:, None] & varies, matrix, 0)


def essential_objectives(points: ArrayLike, threshold: float | None = None) -> list[int]:
    """Find the objectives that others do not make redundant, by their `ncie_matrix`.

    Parameters
    ----------
    points : array-like of shape (n_points, n_objectives)
        A row for each non-dominated solution, with all objectives minimised.
    threshold : float, optional
        The correlation above which a kept objective makes another redundant. By default the
        correlations are cut at their widest step. A constant objective is always dropped.

    Returns
    -------
    list of int
        The indices of the objectives to keep, in the order in which they were picked.

    Examples
    --------
    >>> x = np.linspace(0, 1, 16)
    >>> essential_objectives(np.column_stack([x, x**3, 1 - x]))
    [2, 0]
    """
    return select_objectives(ncie_matrix(points), threshold)


def select_objectives(matrix: Floats, threshold: float | None = None) -> list[int]:
    left, kept = np.flatnonzero(matrix.diagonal()), []
    while len(left):
        among = matrix[np.ix_(left, left)].round(12)
        conflict = np.minimum(among, 0).sum(axis=0)
        index = np.argmin(conflict) if conflict.any() else np.argmax(among.sum(axis=0))
        kept.append(int(left[index]))
        links = among[index]
        cut = _widest_step(links) if threshold is None else check_number("threshold", threshold)
        left = np.delete(left, np.append(np.flatnonzero(links > cut), index))
    return kept


def _widest_step(links: Floats) -> float:
    ordered = np.sort(np.append(links[links > 0], 0))
    return float(ordered[np.argmax(np.diff(ordered))])
