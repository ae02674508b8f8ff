"""Reference directions that fit a population of a given size."""

from functools import lru_cache
from math import comb

import numpy as np
from numpy.typing import ArrayLike
from pymoo.util.reference_direction import das_dennis

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError
from trustmo.optimize.indicators import as_points
from trustmo.optimize.selection import diverse_subset


@lru_cache(maxsize=64)
def directions(n_objectives: int, most: int) -> Floats:
    """The finest lattice that fits, and an inner one where that lies all on the boundary.

    There are never fewer than one for each objective.
    """
    partitions = _finest(n_objectives, most)
    outer = das_dennis(max(partitions, 1), n_objectives)
    inner = _finest(n_objectives, most - len(outer))
    if partitions >= n_objectives or not inner:
        return outer
    return np.vstack([outer, (das_dennis(inner, n_objectives) + 1 / n_objectives) / 2])


@lru_cache(maxsize=64)
def exactly(n_objectives: int, count: int) -> Floats:
    lattice = das_dennis(_finest(n_objectives, count) + 1, n_objectives)
    return lattice[diverse_subset(lattice, count)]


def checked_directions(given: ArrayLike) -> Floats:
    weights = as_points(given, "ref_dirs")
    if len(weights) < 2 or weights.min() < 0 or not weights.any(axis=1).all():
        raise InputError("ref_dirs must hold two or more directions, none negative or all 0.")
    return weights


def _finest(n_objectives: int, most: int) -> int:
    partitions = 0
    while partitions < most and comb(partitions + n_objectives, n_objectives - 1) <= most:
        partitions += 1
    return partitions
