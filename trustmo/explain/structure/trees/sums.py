"""Runs the kernels over blocks of trees and of rows, in threads and in bounded memory."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.explain.errors import NotApplicable
from trustmo.explain.structure.trees import kernels, paths
from trustmo.explain.structure.trees.ensemble import LEAF, TreeEnsemble
from trustmo.explain.structure.trees.paths import DEPTH, NODE, WIDTH
from trustmo.explain.structure.trees.weights import least_squares_weights, shapley_weights

_MOST_BITS = 63
# A block's totals should stay in the processor's cache, and yet share each leaf's table widely.
_BLOCK_ROWS = 8_192
_BLOCK_CELLS = 2**17
# The background's patterns take up to 16 bytes each. Those beyond the second limit are not kept.
_BLOCK_PATTERNS, _KEPT_PATTERNS = 2**21, 2**24


class TreeSums:
    """Trees against one background. Inputs are `[input, row]` arrays of float64.

    `owners` gives the feature behind each input, or `n_features` for an input that never varies.
    A row's result does not depend on the other rows or on the number of threads.
    """

    def __init__(
        self, trees: TreeEnsemble, owners: Ints, n_features: int, background: Floats, n_threads: int
    ) -> None:
        self.trees, self.n_features, self.n_threads = trees, n_features, n_threads
        self.background = np.ascontiguousarray(background)
        self.steps = paths.list_steps(trees, owners)
        self.longest = int(self.steps[:, WIDTH].max())
        if self.longest > _MOST_BITS:
            raise NotApplicable(f"a path of its trees uses more than {_MOST_BITS} features")
        self.used = np.setdiff1d(owners[trees.feature[trees.left != LEAF]], [n_features])
        self._counted: dict[int, kernels.Background] = {}

    def outputs(self, inputs: Floats) -> Floats:
        """`[row, output]`."""
        found = np.empty((inputs.shape[1], len(self.trees.offset)))

        def fill(rows: slice) -> None:
            found[rows] = paths.predict(self.trees, self.steps, inputs[:, rows].copy()).T

        self._each_block(fill, len(found), _BLOCK_ROWS)
        return found + self.trees.offset

    def shapley(self, inputs: Floats, output: int) -> Floats:
        return self._attributions(inputs, output, shapley_weights(self.longest))

    def least_squares(self, inputs: Floats, output: int) -> Floats:
        return self._attributions(
            inputs, output, least_squares_weights(self.longest, len(self.used))
        )

    def masked_outputs(self, inputs: Floats, output: int, masks: Bools) -> Floats:
        """`[row, mask]`, for masks that are `[mask, feature]` or `[row, mask, feature]`."""
        found = np.full((inputs.shape[1], masks.shape[-2]), self.trees.offset[output])
        for block in self._blocks():

            def add(rows: slice, block: kernels.Background = block) -> None:
                own = (masks if masks.ndim == 2 else masks[rows]).reshape(-1, self.n_features)
                marks = np.pad(own.T, ((0, 1), (0, 0))).copy()
                own_inputs = inputs[:, rows].copy()
                kernels.add_masked_outputs(
                    self.trees, block, own_inputs, output, marks, found[rows]
                )

            self._each_block(add, len(found), _BLOCK_CELLS // found.shape[1])
        return found

    def _attributions(self, inputs: Floats, output: int, weights: Floats) -> Floats:
        weights = weights.T.copy()
        # After the features: the inputs that never vary, and what every used feature gets.
        found = np.zeros((inputs.shape[1], self.n_features + 2))
        for block in self._blocks():

            def add(rows: slice, block: kernels.Background = block) -> None:
                totals, own_inputs = found[rows].T.copy(), inputs[:, rows].copy()
                kernels.add_attributions(self.trees, block, own_inputs, output, weights, totals)
                found[rows] = totals.T

            self._each_block(add, len(found), _BLOCK_ROWS)
        found[:, self.used] += found[:, -1:]
        return found[:, :-2]

    def _each_block(self, work: Callable[[slice], None], n_rows: int, most: int) -> None:
        n_blocks = self.n_threads * -(-n_rows // (self.n_threads * max(most, 1)))
        edges = np.unique(np.linspace(0, n_rows, n_blocks + 1).astype(int))
        with ThreadPoolExecutor(self.n_threads) as pool:
            list(pool.map(work, map(slice, edges[:-1], edges[1:])))

    def _blocks(self) -> Iterator[kernels.Background]:
        """Whole trees, with the background's patterns at their leaves."""
        steps, n_rows = self.steps, self.background.shape[1]
        possible = np.where(steps[:, WIDTH] > paths.INDEXED_BITS, n_rows, 1 << steps[:, WIDTH])
        room = np.where(self.trees.left[steps[:, NODE]] == LEAF, np.minimum(possible, n_rows), 0)
        before, roots = np.append(0, np.cumsum(room)), np.flatnonzero(steps[:, DEPTH] == 0)
        size = min(_BLOCK_PATTERNS, before[-1] // self.n_threads + 1)
        starts = roots[np.unique(before[roots] // size, return_index=True)[1]].tolist()
        spans = list(zip(starts, [*starts[1:], len(steps)], strict=True))

        def counted(span: tuple[int, int]) -> kernels.Background:
            start, stop = span
            if start in self._counted:
                return self._counted[start]
            block = self._count(steps[start:stop], before[stop] - before[start])
            if before[stop] <= _KEPT_PATTERNS:
                self._counted[start] = block
            return block

        with ThreadPoolExecutor(self.n_threads) as pool:
            for first in range(0, len(spans), self.n_threads):
                yield from list(pool.map(counted, spans[first : first + self.n_threads]))

    def _count(self, steps: Ints, room: int) -> kernels.Background:
        kind = np.uint16 if self.longest <= 16 else np.uint64
        starts = np.zeros(len(steps) + 1, np.int64)
        block = kernels.Background(steps, starts, np.empty(room, kind), np.empty(room))
        kernels.count_background(self.trees, self.background, block)
        return block
