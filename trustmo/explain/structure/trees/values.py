"""The value function of a sum of trees, in the user's own columns."""

from collections.abc import Callable, Iterator
from copy import copy
from numbers import Real
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.explain.errors import NotApplicable
from trustmo.explain.structure.base import Output, ValueFunction
from trustmo.explain.structure.encoder import dense
from trustmo.explain.structure.encoding import Encoding, pipeline_parts, read_encoding
from trustmo.explain.structure.probing import NO_OWNER
from trustmo.explain.structure.trees.checks import TreeCheck
from trustmo.explain.structure.trees.ensemble import LEAF
from trustmo.explain.structure.trees.readers import read_trees
from trustmo.explain.structure.trees.readers.base import MAX_CELLS, TreeModel
from trustmo.explain.structure.units import foreign_packages
from trustmo.models.model import Model

# Rows are encoded in blocks of this many cells, but a very wide encoding is mostly sparse.
_BLOCK_CELLS, _FEWEST_ROWS = 2**22, 256
_KEPT_CELLS = 2**24


def tree_values(
    model: Model, background: pd.DataFrame, output: Output | None, n_threads: int
) -> "TreeValueFunction | None":
    """None if the model is no sum of trees. Raises `NotApplicable` if it is, and cannot be exact."""
    read = read_trees(pipeline_parts(model)[1])
    if read is None:
        return None
    # Its rules could act on mixed rows alone, where no check would meet them. The margins of some
    # XGBoost classifiers come through a `partial` of our own.
    if foreign_packages(model) - {"functools"}:
        raise NotApplicable(f"{model.name} has its own code to predict, which may add to its trees")
    unit = _unit(model, read)
    if output is not None and (output == "probability") != (unit == "probability"):
        raise NotApplicable(f"its trees add up to the {unit}, and the {output} was asked for")
    encoding = read_encoding(model, background, _comparable)
    return TreeValueFunction(model, read, encoding, background, n_threads)


class _Checked(NamedTuple):
    """Rows on which the trees gave the model's outputs. Too many `inputs` are not kept."""

    rows: pd.DataFrame
    sums: Floats
    inputs: list[Floats]


class TreeValueFunction(ValueFunction):
    """Every row that it is given, background or not, is first checked against the model."""

    exact = True

    def __init__(
        self,
        model: Model,
        read: TreeModel,
        encoding: Encoding,
        background: pd.DataFrame,
        n_threads: int,
    ) -> None:
        self.unit, self.n_leaves = _unit(model, read), int((read.trees.left == LEAF).sum())
        self._model, self._read, self._n_threads = model, read, n_threads
        self._check = TreeCheck(model, read)
        self._block_rows = max(_FEWEST_ROWS, _BLOCK_CELLS // max(encoding.width, len(read.used)))
        self._last: _Checked | None = None
        # Two classes share one sum of trees: the other class gets its negation, or 1 less it.
        n_outputs, n_sums = len(model.classes or [None]), len(read.trees.offset)
        self._sum_of = np.arange(n_outputs) % n_sums
        negated = (n_sums < n_outputs) & (np.arange(n_outputs) != model.scored_class)
        self._signs = np.where(negated, -1.0, 1.0)
        self._shifts = negated * float(self.unit == "probability")
        self._set_background(encoding, background)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last": None}

    @property
    def base_values(self) -> Floats:
        return self._as_outputs(self._mean_sums)

    def outputs(self, rows: pd.DataFrame) -> Floats:
        return self._as_outputs(self._checked(rows).sums)

    def shapley(self, rows: pd.DataFrame, targets: Ints) -> Floats:
        return self._by_target(
            rows, targets, rows.shape[1], lambda z, output, _: self._sums.shapley(z, output)
        )

    def least_squares(self, rows: pd.DataFrame, targets: Ints) -> Floats:
        return self._by_target(
            rows, targets, rows.shape[1], lambda z, output, _: self._sums.least_squares(z, output)
        )

    def mean_drops(self, rows: pd.DataFrame, targets: Ints, masks: Bools) -> Floats:
        sums = self._checked(rows).sums

        def drops(inputs: Floats, output: int, positions: Ints) -> Floats:
            own = masks if masks.ndim == 2 else masks[positions]
            return sums[positions, output, None] - self._sums.masked_outputs(inputs, output, own)

        return self._by_target(rows, targets, masks.shape[-2], drops)

    def with_background(self, background: pd.DataFrame) -> "TreeValueFunction":
        other = copy(self)
        other._set_background(self._encoding.with_background(background), background)
        return other

    def _set_background(self, encoding: Encoding, background: pd.DataFrame) -> None:
        n_inputs = len(self._read.used)
        if len(background) * n_inputs > MAX_CELLS:
            raise NotApplicable(
                f"its trees have {n_inputs:,} inputs, which limits an exact background to "
                f"{MAX_CELLS // n_inputs:,} rows"
            )
        inputs = np.empty((n_inputs, len(background)))
        # The sums hold on to the array, and do not read it until they are asked for attributions.
        self._set_sums(encoding, inputs)
        total = np.zeros(len(self._read.trees.offset))
        for part in self._parts(background):
            inputs[:, part], sums = self._checked_block(background.iloc[part])
            total += sums.sum(axis=0)
        self._mean_sums = total / len(background)

    def _set_sums(self, encoding: Encoding, background: Floats) -> None:
        # It brings numba, which takes a while to load.
        from trustmo.explain.structure.trees.sums import TreeSums

        n_features, owners = len(self._model.columns), encoding.owners[self._read.columns]
        owners = np.where(owners == NO_OWNER, n_features, owners).astype(np.int64)
        self._sums = TreeSums(self._read.trees, owners, n_features, background, self._n_threads)
        self._encoding = encoding

    def _parts(self, rows: pd.DataFrame) -> Iterator[slice]:
        for start in range(0, len(rows), self._block_rows):
            yield slice(start, start + self._block_rows)

    def _checked_block(self, rows: pd.DataFrame) -> tuple[Floats, Floats]:
        # The model goes first, so that rows which it refuses get its own error.
        outputs = self._model.outputs(rows)
        X = self._encoding.encoder.native(rows)
        inputs = self._read.inputs(X)
        sums = self._sums.outputs(inputs)
        self._check(X, sums, outputs)
        return inputs, sums

    def _checked(self, rows: pd.DataFrame) -> _Checked:
        last = self._last
        if last is not None and last.rows.equals(rows):
            return last
        keep = len(rows) * len(self._read.used) <= _KEPT_CELLS
        found = _Checked(rows.copy(), np.empty((len(rows), len(self._mean_sums))), [])
        for part in self._parts(rows):
            inputs, found.sums[part] = self._checked_block(rows.iloc[part])
            if keep:
                found.inputs.append(inputs)
            if (encoding := self._encoding.covering(rows.iloc[part])) is not self._encoding:
                self._set_sums(encoding, self._sums.background)
        self._last = found
        return found

    def _by_target(
        self,
        rows: pd.DataFrame,
        targets: Ints,
        width: int,
        compute: Callable[[Floats, int, Ints], Floats],
    ) -> Floats:
        """`compute` takes the inputs of the rows that share a sum, that sum, and their positions."""
        kept, found = self._checked(rows).inputs, np.empty((len(rows), width))
        for i, part in enumerate(self._parts(rows)):
            inputs = kept[i] if kept else self._inputs(rows.iloc[part])
            wanted = self._sum_of[targets[part]]
            for output in np.unique(wanted).tolist():
                own = np.flatnonzero(wanted == output)
                chosen = inputs if len(own) == len(wanted) else inputs[:, own]
                found[part.start + own] = compute(chosen, output, part.start + own)
        found *= self._signs[targets, None]
        # Adding 0 turns -0.0 into 0.0.
        return np.add(found, 0.0, out=found)

    def _inputs(self, rows: pd.DataFrame) -> Floats:
        return self._read.inputs(self._encoding.encoder.native(rows))

    def _as_outputs(self, sums: Floats) -> Floats:
        return sums[..., self._sum_of] * self._signs + self._shifts


def _unit(model: Model, read: TreeModel) -> str:
    if model.kind == "decision":
        raise NotApplicable("its outputs were read as labels")
    if read.link.unit is None:
        return "margin" if model.kind == "score" else model.kind
    return read.link.unit if len(read.trees.offset) == 1 else "margin"


def _comparable(X: Any) -> Floats:
    """Numbers by which to see whether a cell has changed. Trees can take categories and text."""
    if not isinstance(X, pd.DataFrame) and getattr(X, "dtype", None) != np.dtype(object):
        return dense(X)
    return np.column_stack([_comparable_column(column) for _, column in pd.DataFrame(X).items()])


def _comparable_column(column: pd.Series) -> Floats:
    if column.dtype.kind in "iufb":
        return column.to_numpy(float, na_value=np.nan)
    codes, values = pd.factorize(column)
    numbers = [_hashed(value) for value in values]
    return np.array([*numbers, np.nan])[codes]


def _hashed(value: object) -> float:
    return float(value) if isinstance(value, Real) else crc32(str(value).encode(errors="replace"))
