"""Checks the trees that were read against the model itself."""

from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats
from trustmo.explain.errors import NotApplicable
from trustmo.explain.structure.trees.ensemble import LEAF
from trustmo.explain.structure.trees.links import SOFTMAX
from trustmo.explain.structure.trees.readers.base import TreeModel
from trustmo.models.model import Model

# The libraries that add in double precision do not all save every digit.
_FINEST = 1e-12
# Rounding errors add up like a random walk, and this is far beyond their spread.
_ROUNDINGS = 4
# The libraries cut off outputs that are about to underflow.
_SMALLEST = 1e-30
# Of each block, so many rows show whether the margins under a softmax are all shifted alike.
_SHIFT_ROWS = 16


class TreeCheck:
    """Raises `NotApplicable` unless the trees' sums, through the link, are the model's outputs.

    Where the link is so flat that a wrong leaf could hide in it, the library's raw scores are
    compared as well.
    """

    def __init__(self, model: Model, read: TreeModel) -> None:
        self.model, self.read, trees = model, read, read.trees
        n_added = len(trees.roots) + 1
        self._precision = _ROUNDINGS * np.sqrt(n_added) * max(read.epsilon, _FINEST)
        # A sum near 0 can pass through larger ones on its way.
        self._passing = np.abs(trees.offset).max() + np.abs(trees.values[trees.left == LEAF]).max()

    def __call__(self, X: Any, sums: Floats, outputs: Floats) -> None:
        """`X` is what the final estimator is given, and `outputs` are the whole model's."""
        if sums.shape[1] == 1 and outputs.shape[1] == 2:
            outputs = outputs[:, [self.model.scored_class]]
        if outputs.shape != sums.shape:
            raise NotApplicable("its outputs are not those of its trees")
        tolerance = self._precision * (np.abs(sums).max(axis=1, keepdims=True) + self._passing)
        expected, slopes = self.read.link.apply(sums)
        rounding = _ROUNDINGS * self.read.epsilon * np.abs(expected) + _SMALLEST
        agree = (np.abs(outputs - expected) <= slopes * tolerance + rounding).all(axis=1)
        doubtful = ~agree | (slopes * tolerance < rounding).any(axis=1)
        doubtful[:_SHIFT_ROWS] |= self.read.link == SOFTMAX
        if not doubtful.any():
            return
        error = np.abs(self.read.margins(_taken(X, doubtful)) - sums[doubtful])
        if not (error <= tolerance[doubtful]).all():
            raise NotApplicable("its trees, as they were read, do not give its own raw scores")
        if not agree.all():
            raise NotApplicable("its outputs are not those of its trees")


def _taken(X: Any, rows: Bools) -> Any:
    if isinstance(X, pd.DataFrame):
        return X.iloc[rows]
    return X.tocsr()[rows] if hasattr(X, "tocsr") else np.asarray(X)[rows]
