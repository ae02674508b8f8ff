"""Any library's trees as flat arrays, in one convention."""

from typing import NamedTuple

import numpy as np

from trustmo.core.arrays import Bools, Floats, Ints

LEAF = -1
# LightGBM reads anything this small as zero.
ZERO = float(np.float32(1e-35))


class TreeEnsemble(NamedTuple):
    """The nodes of all trees, end to end. A node whose `left` is LEAF is a leaf.

    A row goes left where its input `feature` is at most the `threshold`. NaN goes left where
    `missing_left`, and so does 0 at a node with `zero_is_missing`. A node with `n_levels` above 0
    splits categories: the whole part of its input indexes `level_left` from `first_level` on, and
    a value outside that range goes left where `other_left`.

    The output is `offset` plus the `values[node, output]` of each tree's leaf. Positions are int64,
    so that the kernels compile once.
    """

    roots: Ints
    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: Bools
    zero_is_missing: Bools
    first_level: Ints
    n_levels: Ints
    level_left: Bools
    other_left: Bools
    values: Floats
    offset: Floats
