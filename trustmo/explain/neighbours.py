"""Finds the real rows that are nearest to a row and share its predicted class."""

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.codebook import Codebook, as_quantities

# Eight for MOFAE's search, and eight to score it on.
N_NEIGHBOURS = 16


def nearest(
    data: pd.DataFrame, classes: Ints, rows: pd.DataFrame, row_classes: Ints
) -> tuple[Ints, Floats]:
    """Each row's neighbours in `data` and their distances; one that is lacking is infinitely far.

    Distance is Euclidean over standardised numbers, with 1 for each differing category and for
    a missing value against a known one. Copies of the row, and of another neighbour, are skipped.
    """
    book, (codes, row_codes) = Codebook.of(data, rows)
    distinct = np.flatnonzero(~pd.DataFrame(codes).duplicated())
    scales = [_standardised(level, codes[:, j]) for j, level in enumerate(book.levels)]
    positions = np.zeros((len(rows), N_NEIGHBOURS), dtype=np.intp)
    distances = np.full(positions.shape, np.inf)
    for i, own in enumerate(row_codes):
        candidates = distinct[classes[distinct] == row_classes[i]]
        squares = np.zeros(len(candidates))
        for j, values in enumerate(scales):
            to_level = np.nan_to_num((values - values[own[j]]) ** 2, nan=1.0)
            to_level[own[j]] = 0
            squares += to_level[codes[candidates, j]]
        order = np.argsort(squares, kind="stable")
        order = order[squares[order] > 0][:N_NEIGHBOURS]
        positions[i, : len(order)] = candidates[order]
        distances[i, : len(order)] = np.sqrt(squares[order])
    return positions, distances


def _standardised(levels: pd.Series, codes: Ints) -> Floats:
    """Each level in standard deviations of the data; NaN for one that is not a number."""
    values = as_quantities(levels)
    if values is not None:
        present = values[codes][~np.isnan(values[codes])]
        if len(present) and np.ptp(present) > 0:
            return values / present.std()
    return np.full(len(levels), np.nan)
