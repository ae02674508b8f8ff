"""Splits rows into parts that are as alike as they can be."""

from collections.abc import Sequence

import numpy as np

from trustmo.core.arrays import Floats, Ints

_STEPS = 6  # Coarse steps leave ties for the next sorting key to break.


def stratified_split(pattern: Sequence[int], groups: Ints, *within: np.ndarray) -> list[Ints]:
    """Each group's rows, sorted by the `within` keys, go in turn to the parts in `pattern`."""
    order = np.lexsort((*within[::-1], groups))
    index = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    parts = np.array(pattern)[index % len(pattern)]
    return [np.sort(order[parts == part]) for part in range(max(pattern) + 1)]


def typicality(inputs: Floats, groups: Ints) -> Ints:
    """In a few steps, how plainly each row's inputs show its own group."""
    gram = (inputs.T @ inputs).astype(float) + np.eye(inputs.shape[1])
    sums = np.array([inputs[groups == group].sum(axis=0) for group in range(groups.max() + 1)])
    coefficients = np.linalg.solve(gram, sums.T).T.astype(inputs.dtype)
    fitted = np.einsum("ij,ij->i", inputs, coefficients[groups])
    return np.round(fitted.clip(0, 1) * _STEPS).astype(int)
