"""Counts of each combination of some columns' values. Counts of chunks merge into the whole's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.errors import InputError, LimitError
from trustmo.core.rows import as_numbers

MAX_COMBINATIONS = 500_000


@dataclass(frozen=True)
class Combinations:
    """`keys` has the first row of each. `totals` are its rows, weights and squared weights."""

    keys: pd.DataFrame
    totals: Floats

    @classmethod
    def of(cls, chunk: pd.DataFrame, weight: pd.Series | None = None) -> "Combinations":
        codes, first = _numbered(chunk)
        rows = np.bincount(codes, minlength=len(first)).astype(float)
        totals = [rows] * 3
        if weight is not None:
            weights = as_numbers(weight, f"The weight column {weight.name!r}")
            if weights.min(initial=0) < 0:
                raise InputError(f"The weight column {weight.name!r} must not be negative.")
            totals[1:] = [np.bincount(codes, each, len(first)) for each in (weights, weights**2)]
        # As objects, since each chunk may have its own categories or its own type of number.
        return cls(chunk.iloc[first].astype(object), np.array(totals))

    @classmethod
    def merged(cls, parts: Sequence["Combinations"]) -> "Combinations":
        keys, totals = (
            pd.concat([part.keys for part in parts]),
            np.hstack([part.totals for part in parts]),
        )
        codes, first = _numbered(keys)
        return cls(
            keys.iloc[first], np.array([np.bincount(codes, each, len(first)) for each in totals])
        )

    @property
    def fingerprint(self) -> Floats:
        """The same for any order of the rows and any size of the chunks."""
        hashes = pd.util.hash_pandas_object(
            self.keys.infer_objects().astype(str), index=False
        ).to_numpy()
        order = np.argsort(hashes, kind="stable")
        return np.vstack(
            [hashes[order] >> 12, self.totals[0, order], self.totals[1, order].astype(np.float32)]
        )


def _numbered(table: pd.DataFrame) -> tuple[Ints, Ints]:
    """Each row's combination, numbered by first appearance, and where each first appears."""
    codes = np.zeros(len(table), dtype=np.int64)
    for name, column in table.items():
        own, values = pd.factorize(column, use_na_sentinel=False)
        codes, distinct = pd.factorize(codes * len(values) + own)
        if len(distinct) > MAX_COMBINATIONS:
            raise LimitError(
                f"With {name!r}, the columns have over {MAX_COMBINATIONS:,} combinations of values. "
                "In chunks, predictions must be labels, and a quantity needs its bands."
            )
    return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
