"""Rows as whole-number codes, so that NumPy can mix them whatever their columns hold."""

import pickle
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Codebook:
    """Each column's distinct values, in the column's own type."""

    columns: Sequence[Hashable]
    levels: Sequence[pd.Series]

    @classmethod
    def of(cls, *tables: pd.DataFrame) -> tuple["Codebook", list[Ints]]:
        """A codebook for tables with the same columns, and each table's codes."""
        codes, levels = [], []
        for name in tables[0].columns:
            column = _joined([table[name] for table in tables])
            codes.append(_factorized(column))
            levels.append(column.iloc[np.unique(codes[-1], return_index=True)[1]])
        ends = np.cumsum([len(table) for table in tables])[:-1]
        return cls(tables[0].columns, levels), np.split(np.column_stack(codes), ends)

    def decode(self, codes: Ints) -> pd.DataFrame:
        columns = {
            j: pd.Series(level.array.take(codes[:, j]), dtype=level.dtype, copy=False)
            for j, level in enumerate(self.levels)
        }
        return pd.DataFrame(columns, copy=False).set_axis(self.columns, axis=1)


def plain_numbers(column: pd.Series) -> pd.Series:
    """Numbers that are held as objects, such as decimals or those beside `pd.NA`, as floats."""
    column = column.infer_objects()
    kinds = ("floating", "integer", "mixed-integer-float", "decimal")
    if column.dtype == object and pd.api.types.infer_dtype(column.dropna()) in kinds:
        return column.where(column.notna(), np.nan).astype(float)
    return column


def as_quantities(column: pd.Series) -> Floats | None:
    """A column of numbers or times as floats with NaN where missing; None for categories."""
    column = plain_numbers(column)
    if column.dtype.kind in "mM":
        return ((column - column.min()) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    if column.dtype.kind not in "iuf":
        return None
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def holds_containers(column: pd.Series) -> bool:
    """Whether some cells are lists, arrays or the like, which cannot be compared as values."""
    try:
        pd.factorize(column)
    except (TypeError, NotImplementedError):
        return True
    return False


def _joined(parts: Sequence[pd.Series]) -> pd.Series:
    """Parts end to end, in the first one's type wherever that changes no value."""
    dtype = parts[0].dtype
    if isinstance(dtype, pd.CategoricalDtype) and any(part.dtype != dtype for part in parts):
        # New levels go last, since some models read the categories' positions.
        seen = pd.concat([part.astype(object) for part in parts]).dropna().unique()
        new = [level for level in seen if level not in dtype.categories]
        dtype = parts[0].cat.add_categories(new).dtype
        parts = [part.astype(object).astype(dtype) for part in parts]
    return pd.concat([_cast(part, dtype) for part in parts], ignore_index=True)


def _cast(column: pd.Series, dtype: Any) -> pd.Series:
    if column.dtype == dtype:
        return column
    try:
        cast = column.astype(dtype)
    except (TypeError, ValueError):
        return column
    present = column.notna()
    same = cast.notna().equals(present) and cast[present].tolist() == column[present].tolist()
    return cast if same else column


def _factorized(column: pd.Series) -> Ints:
    try:
        codes = pd.factorize(column)[0]
    except (TypeError, NotImplementedError):
        # Lists and arrays have no hash, but their bytes do.
        codes = pd.factorize(np.array([pickle.dumps(cell) for cell in column], dtype=object))[0]
    if column.dtype == object:
        # Imputers and encoders tell None from NaN.
        codes[[value is None for value in column]] = -2
    return pd.factorize(codes)[0].astype(np.int32)
