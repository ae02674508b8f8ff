"""Reads the named columns of a data file, whole or in chunks."""

import codecs
import csv
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from trustmo.core.errors import InputError, LimitError, parameter
from trustmo.io.atomic import FilePath
from trustmo.io.delimited import DelimitedFile
from trustmo.io.documents import checked_file
from trustmo.io.header import Row, find_columns
from trustmo.io.typed import ExcelFile, ParquetFile

MAX_BYTES = 4_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000
MAX_CELLS = 500_000_000
DEFAULT_ENCODING = "utf-8"
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}


@dataclass(frozen=True)
class Table:
    """`frame` is indexed by the file's row numbers. `separator` is None for a typed format."""

    frame: pd.DataFrame
    header: Row
    separator: str | None
    n_skipped: int = 0


@dataclass(frozen=True)
class DataFile:
    """A file and how it was saved. `columns` names the columns of a file with no header row."""

    path: FilePath
    encoding: str = DEFAULT_ENCODING
    separator: str | None = None
    columns: Sequence[str] = ()
    sheet: str | None = None

    def read(self, names: Collection[str], others: bool = False) -> Table:
        """The named columns, spelt as in `names`, and with `others` the rest too."""
        if not Path(self.path).expanduser().is_dir():
            advice = " An audit of predicted labels can read it with --chunked."
            checked_file(self.path, MAX_BYTES, advice)
        frames, n_cells = [], 0
        for table in self.chunks(names, others):
            if (n_cells := n_cells + table.frame.size) > MAX_CELLS:
                raise LimitError(f"The columns to be read have more than {MAX_CELLS:,} cells.")
            frames.append(table.frame)
        frame = pd.concat(frames)
        # Chunks whose categories differ are joined as plain values.
        categorical = dict.fromkeys(frames[0].select_dtypes("category"), "category")
        return replace(table, frame=frame.astype(categorical))

    def chunks(self, names: Collection[str], others: bool = False) -> Iterator[Table]:
        """The table in pieces. The last is empty, and counts all the rows that were skipped."""
        advice = f"Give its {parameter('encoding')}, such as cp1252 or utf-16."
        try:
            yield from self._chunks(names, others)
        except UnicodeError as error:
            raise InputError(
                f"{self.path} is not {self.encoding} text ({error}). {advice}"
            ) from error
        except (OSError, csv.Error, pa.ArrowException) as error:
            raise InputError(f"{self.path} is damaged, or is of another format: {error}") from error

    def _opened(self, names: Collection[str]) -> DelimitedFile | ExcelFile | ParquetFile:
        path = Path(self.path).expanduser()
        suffix = path.suffix.lower()
        if suffix in (".xls", ".ods", ".xlsb"):
            raise InputError(f"{path}: save it as .xlsx or CSV; {suffix} files are not read.")
        if suffix in (".xlsx", ".xlsm"):
            workbook = checked_file(path, MAX_WORKBOOK_BYTES)
            return ExcelFile(workbook, names, self.sheet, self.columns)
        if self.sheet is not None:
            raise InputError(f"{path} is not a workbook, so it has no sheet {self.sheet!r}.")
        if path.is_dir() or suffix in (".parquet", ".pq"):
            return ParquetFile(path if path.is_dir() else checked_file(path, math.inf))
        separator = self.separator and _SEPARATOR_NAMES.get(self.separator, self.separator)
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise InputError(
                f"{parameter('separator')} must be one ASCII character, 'tab' or 'space', "
                f"but got {separator!r}."
            )
        try:
            codecs.lookup(self.encoding)
        except LookupError as error:
            raise InputError(
                f"Unknown encoding {self.encoding!r}. Try cp1252 or utf-16."
            ) from error
        file = checked_file(path, math.inf)
        return DelimitedFile(file, names, self.encoding, separator, self.columns)

    def _chunks(self, names: Collection[str], others: bool) -> Iterator[Table]:
        file = self._opened(names)
        found, frame = find_columns(file.header, names, others), None
        for cells in file.chunks(sorted({i for copies in found.values() for i in copies})):
            for name, (first, *copies) in found.items():
                if not all(cells[first].equals(cells[i]) for i in copies):
                    raise InputError(
                        f"{self.path} has more than one column named {name!r}, and they differ. "
                        f"Name the first as '{name}.0', or the second as '{name}.1'."
                    )
            columns = {name: cells[copies[0]].array for name, copies in found.items()}
            frame = pd.DataFrame(columns, cells.index, copy=False)
            yield Table(frame, file.header, file.separator)
        if frame is None:
            raise InputError(f"{self.path} has a header but no rows.")
        yield Table(frame.head(0), file.header, file.separator, file.filter.n_skipped)
