"""What the readers of all libraries share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.explain.errors import NotApplicable
from trustmo.explain.structure.trees.ensemble import LEAF, TreeEnsemble
from trustmo.explain.structure.trees.links import LOGISTIC, SOFTMAX, Link

# The most numbers in the table of leaves, or in the background's inputs: 512 MB.
MAX_CELLS = 2**26


class TreeModel(ABC):
    """A final estimator's trees. `X` is what that estimator is given, after any Pipeline.

    The trees' inputs are renumbered to those in use, and `used` holds their former numbers. The
    `link` turns the trees' sum into the estimator's output. `scale` is a factor that the library
    applies to its raw score before the link, and `epsilon` the precision in which it adds.
    """

    epsilon = float(np.finfo(np.float64).eps)

    def __init__(self, trees: TreeEnsemble, link: Link, scale: float = 1.0) -> None:
        splits = trees.left != LEAF
        feature = np.zeros(len(splits), np.int64)
        self.used, feature[splits] = np.unique(trees.feature[splits], return_inverse=True)
        # Of two margins under a softmax only the difference counts, which is the log-odds.
        self._scale, self._paired = scale, link == SOFTMAX and len(trees.offset) == 2
        self.link = LOGISTIC if self._paired else link
        self.trees = trees._replace(
            feature=feature, values=self._scaled(trees.values), offset=self._scaled(trees.offset)
        )

    @property
    def columns(self) -> Ints:
        """The column of X behind each input."""
        return self.used

    @abstractmethod
    def inputs(self, X: Any) -> Floats:
        """`[input, row]`, as the library compares them with its thresholds."""

    @abstractmethod
    def raw_scores(self, X: Any) -> Any:
        """The library's own sum of the leaves."""

    def margins(self, X: Any) -> Floats:
        """`[row, output]`: what `trees` should add up to."""
        return self._scaled(np.asarray(self.raw_scores(X), float).reshape(X.shape[0], -1))

    def _scaled(self, raw: Floats) -> Floats:
        own = np.diff(raw) if self._paired else raw
        return own if self._scale == 1 else own * self._scale


def ensemble(
    *,
    roots: Any,
    left: Any,
    right: Any,
    feature: Any,
    threshold: Any,
    missing_left: Any,
    values: Floats,
    offset: Any = 0.0,
) -> TreeEnsemble:
    """Trees that split on numbers alone, in the types for which the kernels are compiled."""
    n_nodes = len(left)
    return TreeEnsemble(
        roots=np.array(roots, np.int64),
        left=np.array(left, np.int64),
        right=np.array(right, np.int64),
        feature=np.array(feature, np.int64),
        threshold=np.array(threshold, float),
        missing_left=np.array(missing_left, bool),
        zero_is_missing=np.zeros(n_nodes, bool),
        first_level=np.zeros(n_nodes, np.int64),
        n_levels=np.zeros(n_nodes, np.int64),
        level_left=np.zeros(1, bool),
        other_left=np.zeros(n_nodes, bool),
        values=np.ascontiguousarray(values, float),
        offset=np.zeros(values.shape[1]) + np.ravel(offset),
    )


def with_levels(
    trees: TreeEnsemble, nodes: Ints, n_levels: Ints, level_left: Bools, other_left: Bools | bool
) -> TreeEnsemble:
    """Make `nodes` split categories. Their levels stand end to end in `level_left`."""
    trees.first_level[nodes] = starts_of(n_levels)
    trees.n_levels[nodes], trees.other_left[nodes] = n_levels, other_left
    return trees._replace(level_left=level_left)


def starts_of(sizes: Ints) -> Ints:
    return np.cumsum(sizes) - sizes


def joined_nodes(sizes: Ints, left: Ints, right: Ints) -> dict[str, Ints]:
    """The roots and children of trees that each number their nodes from 0. Leaves have `left` < 0."""
    roots = starts_of(sizes)
    shift = np.repeat(roots, sizes)
    return {"roots": roots, "left": np.where(left < 0, LEAF, left + shift), "right": right + shift}


def leaf_table(n_nodes: int, n_outputs: int) -> Floats:
    if n_nodes * n_outputs > MAX_CELLS:
        raise NotApplicable(
            f"its trees have {n_nodes:,} nodes for {n_outputs:,} outputs, and the product of the "
            f"two is limited to {MAX_CELLS:,}"
        )
    return np.zeros((n_nodes, n_outputs))


def one_output_each(values: Floats, outputs: Ints, n_outputs: int) -> Floats:
    """`[node, output]` for trees that each add to one output."""
    table = leaf_table(len(values), n_outputs)
    table[np.arange(len(values)), outputs] = values
    return table


def bits_of(words: Any) -> Bools:
    """The bits of 32-bit words, from the lowest up."""
    packed = np.ascontiguousarray(words, "<u4").ravel().view(np.uint8)
    return np.unpackbits(packed, bitorder="little").astype(bool)


def numbers(
    X: Any,
    columns: Ints,
    precision: type = np.float64,
    levels: Mapping[int, Sequence[Any]] | None = None,
    absent: float = 0.0,
) -> Floats:
    """`[column, row]`, rounded to `precision`.

    With `levels`, a categorical column gives each value's position in its levels, or else its own
    codes. `absent` stands for what a sparse matrix leaves out.
    """
    found = np.full((len(columns), X.shape[0]), absent, precision)
    if sparse.issparse(X):
        stored = X.tocsr()[:, columns].tocoo()
        stored.sum_duplicates()
        found[stored.col, stored.row] = stored.data
    elif isinstance(X, pd.DataFrame):
        for i, j in enumerate(columns):
            column = X.iloc[:, j]
            if levels is not None and isinstance(column.dtype, pd.CategoricalDtype):
                found[i] = _codes(column, levels.get(j))
            else:
                found[i] = column.to_numpy(precision, na_value=np.nan)
    else:
        found[:] = np.asarray(X)[:, columns].T
    return found.astype(float, copy=False)


def _codes(column: pd.Series, levels: Sequence[Any] | None) -> Floats:
    codes = (column.cat.set_categories(levels) if levels else column).cat.codes.to_numpy()
    return np.where(codes < 0, np.nan, codes)
