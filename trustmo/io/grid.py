"""Reads a table from a file as it was saved: cells as text, rows numbered as in the file."""

import gzip
import math
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from trustmo.core.errors import InputError, LimitError
from trustmo.core.text import counted, quoted
from trustmo.core.validation import check_choice
from trustmo.io.atomic import FilePath
from trustmo.io.documents import checked_file
from trustmo.io.lines import HEADER_WITHIN, Body, Line, Wanted, split_lines

MAX_BYTES = 4_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000
MAX_CELLS = 500_000_000
_SEPARATORS = ",;\t|"
_CELLS_AT_ONCE = 200_000
_PARQUET_ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Grid:
    """`separator` is None where the file stores numbers as numbers."""

    table: pd.DataFrame
    separator: str | None
    notes: tuple[str, ...] = ()


def read_grid(
    path: FilePath, wanted: Wanted, encoding: str = "utf-8", sheet: str | None = None
) -> Grid:
    if not Path(path).expanduser().is_dir():
        checked_file(path, MAX_BYTES, " An audit of predicted labels can read it with --chunked.")
    grids, n_cells = [], 0
    for grid in read_chunks(path, wanted, encoding, sheet):
        if (n_cells := n_cells + grid.table.size) > MAX_CELLS:
            raise LimitError(f"{path} has more than {MAX_CELLS:,} cells in the columns to be read.")
        grids.append(grid)
    index = np.concatenate([grid.table.index for grid in grids])
    columns = {name: _joined([grid.table[name] for grid in grids]) for name in grids[0].table}
    return replace(grids[-1], table=pd.DataFrame(columns).set_axis(index))


def read_chunks(
    path: FilePath, wanted: Wanted, encoding: str = "utf-8", sheet: str | None = None
) -> Iterator[Grid]:
    """The table in pieces, at least one. The last piece's notes cover them all."""
    file, suffix = Path(path).expanduser(), Path(path).suffix.lower()
    if suffix in (".xls", ".ods", ".xlsb"):
        raise InputError(f"{path}: save it as .xlsx or CSV; {suffix} files are not read.")
    if suffix in (".xlsx", ".xlsm"):
        grids = _workbook(checked_file(path, MAX_WORKBOOK_BYTES), wanted, sheet)
    elif sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}.")
    elif file.is_dir() or suffix in (".parquet", ".pq"):
        grids = _parquet(file if file.is_dir() else checked_file(path, math.inf), wanted)
    else:
        grids = _text(checked_file(path, math.inf), wanted, encoding)
    n_rows = 0
    for grid in grids:
        n_rows += len(grid.table)
        yield grid
    if not n_rows:
        raise InputError(f"{file} has a header but no rows.")


def _joined(parts: list[pd.Series]) -> Any:
    coded = all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts)
    if coded and len({part.dtype for part in parts}) > 1:
        return union_categoricals(parts, ignore_order=True)
    return pd.concat(parts, ignore_index=True)


def _text(file: Path, wanted: Wanted, encoding: str) -> Iterator[Grid]:
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    advice = "Name its encoding with --encoding, such as cp1252 or utf-16."
    try:
        with opener(file, "rt", encoding=encoding, newline="") as text:
            top = list(islice(text, HEADER_WITHIN))
            if "\0" in "".join(top):
                raise UnicodeError("it holds NUL characters")
            top[:1] = [line.removeprefix("\ufeff") for line in top[:1]]
            separator = max(
                _SEPARATORS, key=lambda s: wanted.header_in(split_lines(top, s, file, False))[0]
            )
            yield from _batches(
                split_lines(chain(top, text), separator, file), wanted, file, separator
            )
    except UnicodeError as error:
        raise InputError(f"{file} is not {encoding} text ({error}). {advice}") from error
    except LookupError as error:
        raise InputError(f"Unknown encoding {encoding!r}. {advice}") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {file}: {error}.") from error


def _batches(
    lines: Iterator[Line], wanted: Wanted, file: Path, separator: str | None
) -> Iterator[Grid]:
    top = list(islice(lines, HEADER_WITHIN))
    if not any(cell.strip() for _, cells in top for cell in cells):
        raise InputError(f"{file} is empty.")
    place = wanted.header_in(top)[1]
    header = top[place][1]
    positions = wanted.positions(header, file)
    body, lines = Body(header, file, padded=separator is None), chain(top[place + 1 :], lines)
    while batch := list(islice(lines, 1 + _CELLS_AT_ONCE // len(header))):
        numbers, rows = body.checked(batch)
        columns = {name: _coded([row[i] for row in rows]) for name, i in positions.items()}
        notes = (f"{counted(body.repeats, 'row')} repeated the header and were skipped.",)
        yield Grid(pd.DataFrame(columns, numbers), separator, notes if body.repeats else ())


def _coded(cells: list[str]) -> pd.Categorical:
    codes, distinct = pd.factorize(np.array(cells, dtype=object))
    return pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object))


def _workbook(file: Path, wanted: Wanted, sheet: str | None) -> Iterator[Grid]:
    try:
        import openpyxl
    except ImportError as error:
        raise InputError(
            "Reading Excel files needs openpyxl: install trustmo's excel extra."
        ) from error
    try:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except Exception as error:
        raise InputError(f"{file} is damaged, or is not an Excel workbook: {error}.") from error

    def lines(name: str) -> Iterator[Line]:
        # Some programs store a wrong size, which would cut the sheet short.
        book[name].reset_dimensions()
        for number, row in enumerate(book[name].iter_rows(values_only=True), 1):
            yield number, ["" if cell is None else str(cell) for cell in row]

    with closing(book):
        if sheet is None:
            merits = {
                s.title: wanted.header_in(islice(lines(s.title), HEADER_WITHIN))[0]
                for s in book.worksheets
            }
            sheet = max(merits, key=lambda name: merits[name])
            complete = [name for name, (found, spare) in merits.items() if found and not spare]
            if len(complete) > 1:
                raise InputError(
                    f"The sheets {quoted(complete)} all have these columns. Choose one with --sheet."
                )
        check_choice("sheet", sheet, book.sheetnames)
        yield from _batches(lines(sheet), wanted, file, None)


def _parquet(path: Path, wanted: Wanted) -> Iterator[Grid]:
    try:
        from pyarrow import ArrowException, dataset, parquet
    except ImportError as error:
        raise InputError(
            "Reading Parquet needs pyarrow: install trustmo's parquet extra."
        ) from error
    try:
        source = dataset.dataset(path, format="parquet", partitioning="hive")
        header = [name for name in source.schema.names if not name.startswith("__index_level_")]
        names = {name: header[i] for name, i in wanted.positions(header, path).items()}
        start = 1
        # File by file, since Arrow's own scanner reads far ahead and holds all that in memory.
        for fragment in source.get_fragments():
            in_path = dataset.get_partition_keys(fragment.partition_expression)
            stored = [name for name in names.values() if name not in in_path]
            file = parquet.ParquetFile(fragment.path, pre_buffer=False)
            for batch in file.iter_batches(_PARQUET_ROWS_AT_ONCE, columns=stored):
                table = batch.to_pandas(ignore_metadata=True).assign(**in_path)
                if missing := [name for name in stored if name not in table]:
                    raise InputError(f"{fragment.path} lacks the columns {quoted(missing)}.")
                table = table[list(names.values())].set_axis(list(names), axis=1)
                yield Grid(table.set_axis(range(start, start := start + len(table))), None)
    except (ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged, or is not a Parquet file: {error}") from error
