"""Reads a table from a file as it was saved: cells as text, rows numbered as in the file."""

import csv
import gzip
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.errors import InputError, LimitError
from trustmo.core.text import counted, folded, quoted
from trustmo.core.validation import check_choice, unknown_name
from trustmo.io.atomic import FilePath
from trustmo.io.documents import checked_file

MAX_BYTES = 4_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 500_000_000
HEADER_WITHIN = 100

_SEPARATORS = ",;\t|"
_CELLS_AT_ONCE = 200_000

# A row's number in the file, and its cells.
Line = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class Grid:
    """`separator` is None where the file stores numbers as numbers."""

    table: pd.DataFrame
    separator: str | None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Wanted:
    """The columns that mark the header, and whether to keep the others too."""

    names: Sequence[str]
    others: bool = False

    def positions(self, header: Sequence[str], file: Path) -> dict[str, int]:
        """Named columns take the spelling in which they were asked for."""
        if len(header) > MAX_COLUMNS:
            raise LimitError(
                f"{file} has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}."
            )
        keys, named = [folded(cell) for cell in header], {folded(name): name for name in self.names}
        for key, name in named.items():
            if key not in keys:
                raise unknown_name(
                    "column", name, [cell.strip() for cell in header if cell.strip()]
                )
        kept = [i for i, key in enumerate(keys) if key in named or (self.others and key)]
        if repeated := [key for key, n in Counter(keys[i] for i in kept).items() if n > 1]:
            raise InputError(f"{file} has more than one column named {quoted(repeated)}.")
        return {named.get(keys[i], header[i].strip()): i for i in kept}

    def header_in(self, lines: Iterable[Line]) -> tuple[tuple[int, int], int]:
        """How well the best line matches, and its place. Failing a match, the fullest is best."""
        keys = {folded(name) for name in self.names}
        merits = []
        for _, cells in lines:
            found = len(keys.intersection(map(folded, cells)))
            merits.append((found, 0 if found == len(keys) else sum(map(bool, cells))))
        best = max(merits, default=(0, 0))
        return best, merits.index(best) if merits else 0


def read_grid(
    path: FilePath, wanted: Wanted, encoding: str = "utf-8", sheet: str | None = None
) -> Grid:
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".ods", ".xlsb"):
        raise InputError(f"{path}: save it as .xlsx or CSV; {suffix} files are not read.")
    if suffix in (".xlsx", ".xlsm"):
        return _workbook(checked_file(path, MAX_WORKBOOK_BYTES), wanted, sheet)
    if sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}.")
    file = checked_file(path, MAX_BYTES)
    return (
        _parquet(file, wanted) if suffix in (".parquet", ".pq") else _text(file, wanted, encoding)
    )


def _text(file: Path, wanted: Wanted, encoding: str) -> Grid:
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    advice = "Name its encoding with --encoding, such as cp1252 or utf-16."
    try:
        with opener(file, "rt", encoding=encoding, newline="") as text:
            top = list(islice(text, HEADER_WITHIN))
            if "\0" in "".join(top):
                raise UnicodeError("it holds NUL characters")
            top[:1] = [line.removeprefix("\ufeff") for line in top[:1]]
            separator = max(
                _SEPARATORS, key=lambda s: wanted.header_in(_lines(top, s, file, False))[0]
            )
            return _collected(_lines(chain(top, text), separator, file), wanted, file, separator)
    except UnicodeError as error:
        raise InputError(f"{file} is not {encoding} text ({error}). {advice}") from error
    except LookupError as error:
        raise InputError(f"Unknown encoding {encoding!r}. {advice}") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {file}: {error}.") from error


def _lines(text: Iterable[str], separator: str, file: Path, whole: bool = True) -> Iterator[Line]:
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if whole:
            raise InputError(f"{file}, row {start}: {error}. Is a quote left open?") from error


def _collected(lines: Iterator[Line], wanted: Wanted, file: Path, separator: str | None) -> Grid:
    top = list(islice(lines, HEADER_WITHIN))
    if not any(cell.strip() for _, cells in top for cell in cells):
        raise InputError(f"{file} is empty.")
    place = wanted.header_in(top)[1]
    header = top[place][1]
    positions = wanted.positions(header, file)
    body = _Body(header, file, padded=separator is None)
    lines, chunks, n_cells = chain(top[place + 1 :], lines), [], 0
    while batch := list(islice(lines, 1 + _CELLS_AT_ONCE // len(header))):
        numbers, rows = body.checked(batch)
        if (n_cells := n_cells + len(rows) * len(positions)) > MAX_CELLS:
            raise LimitError(f"{file} has more than {MAX_CELLS:,} cells in the columns to be read.")
        chunks.append((numbers, [_coded([row[i] for row in rows]) for i in positions.values()]))
    if not n_cells:
        raise InputError(f"{file} has a header but no rows.")
    columns = {name: _joined([cells[j] for _, cells in chunks]) for j, name in enumerate(positions)}
    index = np.concatenate([numbers for numbers, _ in chunks])
    notes = [f"{counted(body.repeats, 'row')} repeated the header and were skipped."] * bool(
        body.repeats
    )
    return Grid(pd.DataFrame(columns, index), separator, tuple(notes))


class _Body:
    """Drops empty rows and repeated headers, and refuses a row whose cells may have shifted."""

    def __init__(self, header: Sequence[str], file: Path, padded: bool) -> None:
        self.width = max(i for i, cell in enumerate(header) if cell.strip()) + 1
        self.header, self.file, self.padded, self.repeats = header, file, padded, 0
        self.last = header[self.width - 1]

    def checked(self, lines: Sequence[Line]) -> tuple[np.ndarray, list[Sequence[str]]]:
        numbers, rows, width = [], [], self.width
        for number, cells in lines:
            # Nearly every row passes this, and needs no closer look.
            plain = len(cells) == width and cells[-1] != self.last and cells[-1].strip()
            if plain or (cells := self._mended(number, cells)):
                numbers.append(number)
                rows.append(cells)
        return np.array(numbers, dtype=np.int64), rows

    def _mended(self, number: int, cells: Sequence[str]) -> Sequence[str]:
        if not "".join(cells).strip():
            return []
        if list(cells[1 : self.width]) == list(self.header[1 : self.width]):
            self.repeats += 1
            return []
        if self.padded:
            return [*cells, *[""] * (self.width - len(cells))]
        if len(cells) < self.width or "".join(cells[len(self.header) :]).strip():
            cause = (
                "Is it a note, or cut short? Remove it, or fill it out."
                if len(cells) < self.width
                else "Put quotes around any value that holds the separator."
            )
            raise InputError(
                f"{self.file}, row {number} has {counted(len(cells), 'cell')}, but the header has "
                f"{self.width}. {cause}"
            )
        return cells


def _coded(cells: list[str]) -> tuple[np.ndarray, np.ndarray]:
    codes, distinct = pd.factorize(np.array(cells, dtype=object))
    return codes.astype(np.int32), distinct


def _joined(parts: list[tuple[np.ndarray, np.ndarray]]) -> pd.Categorical:
    merged, distinct = pd.factorize(np.concatenate([own for _, own in parts]))
    starts = np.cumsum([0, *(len(own) for _, own in parts)])
    codes = np.concatenate(
        [merged[start + part[0]] for start, part in zip(starts, parts, strict=False)]
    )
    return pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object))


def _workbook(file: Path, wanted: Wanted, sheet: str | None) -> Grid:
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
        return _collected(lines(sheet), wanted, file, None)


def _parquet(file: Path, wanted: Wanted) -> Grid:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        raise InputError(
            "Reading Parquet needs pyarrow: install trustmo's parquet extra."
        ) from error
    try:
        source = parquet.ParquetFile(file)
        header = [
            name for name in source.schema_arrow.names if not name.startswith("__index_level_")
        ]
        positions = wanted.positions(header, file)
        if source.metadata.num_rows * len(positions) > MAX_CELLS:
            raise LimitError(f"{file} has more than {MAX_CELLS:,} cells in the columns to be read.")
        table = source.read([header[i] for i in positions.values()]).to_pandas(ignore_metadata=True)
    except (ArrowException, OSError) as error:
        raise InputError(f"{file} is damaged, or is not a Parquet file: {error}") from error
    if table.empty:
        raise InputError(f"{file} has a header but no rows.")
    return Grid(table.set_axis(list(positions), axis=1).set_axis(range(1, len(table) + 1)), None)
