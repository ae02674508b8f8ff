"""Counts the combinations of labels and groups, chunk by chunk."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trustmo.auditing.combinations import Combinations
from trustmo.core.bands import standing_for_bands
from trustmo.core.errors import InputError, InputTypeError
from trustmo.core.unknowns import Unknowns
from trustmo.core.validation import check_choice
from trustmo.io.columns import Columns
from trustmo.io.tables import Table


@dataclass(frozen=True)
class ChunkCounter:
    keys: list[str]
    weight: str | None
    bands: Mapping[str, Sequence[float]]
    unknown: Mapping[str, Unknowns]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.keys, *filter(None, [self.weight])]))

    def __call__(self, chunk: Any) -> Combinations:
        if not isinstance(chunk, pd.DataFrame):
            raise InputTypeError(f"Each chunk must be a DataFrame, but got {type(chunk).__name__}.")
        self.check(chunk.columns)
        cut = {name: self._for_bands(name, chunk[name]) for name in self.bands}
        return Combinations.of(
            chunk[self.keys].assign(**cut), chunk[self.weight] if self.weight else None
        )

    def _for_bands(self, name: str, column: pd.Series) -> np.ndarray:
        """A sensitive column's values for "not known" stay as they are, to be counted later."""
        if name not in self.unknown:
            return standing_for_bands(name, column, self.bands[name])
        numbers, marked = self.unknown[name].among_numbers(column)
        cut = standing_for_bands(name, numbers, self.bands[name])
        clash = self.unknown[name].among_numbers(pd.Series(cut))[1]
        cut = np.where(clash, np.nextafter(cut, np.inf), cut)
        return np.where(marked, column.to_numpy(dtype=object), cut) if marked.any() else cut

    def check(self, columns: Iterable[Any]) -> None:
        for name in self.columns:
            check_choice("column", name, columns)

    def of_chunks(self, chunks: Iterable[Any]) -> Combinations:
        parts: list[Combinations] = []
        for chunk in chunks:
            parts.append(self(chunk))
            # Merging only once the new parts are as large as the old keeps the cost linear.
            if len(parts) > 1 and sum(len(part.keys) for part in parts[1:]) >= len(parts[0].keys):
                parts = [Combinations.merged(parts)]
        if not any(len(part.keys) for part in parts):
            raise InputError("data is empty: there are no rows to audit.")
        return Combinations.merged(parts)

    def of_dask(self, frame: Any) -> Combinations:
        import dask

        self.check(frame.columns)
        parts = [dask.delayed(self)(part) for part in frame[self.columns].to_delayed()]
        while len(parts) > 1:
            parts = [
                dask.delayed(Combinations.merged)(parts[i : i + 8]) for i in range(0, len(parts), 8)
            ]
        return parts[0].compute()


def count_file(
    counter: ChunkCounter, tables: Iterable[Table], decimal: str | None
) -> tuple[Combinations, Columns]:
    """Texts are counted as they are, and their spellings merged only once they are few."""
    last: list[Table] = []

    def numbers(read: Columns, name: str) -> pd.Series:
        if name in counter.unknown:
            return read.groups(name, (), counter.unknown[name], cut=True)
        return read.numbers(name, allow_missing=name != counter.weight)

    def chunks() -> Iterable[pd.DataFrame]:
        for table in tables:
            last[:] = [table]
            if len(table.frame):
                read = Columns(table, decimal)
                numeric = [*counter.bands, *filter(None, [counter.weight])]
                yield table.frame.assign(**{name: numbers(read, name) for name in numeric})

    counted = counter.of_chunks(chunks())
    keys = replace(last[0], frame=counted.keys.infer_objects())
    return counted, Columns(keys, decimal, counted.totals[0])
