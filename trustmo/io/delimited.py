"""Reads the cells of a CSV file as text, with Arrow."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trustmo.core.errors import InputError, parameter
from trustmo.core.text import counted
from trustmo.io.header import HEADER_WITHIN, Row, RowFilter, best_header, refuse_totals

_SEPARATORS = ",;\t|"
_BLOCK_BYTES = 2**22
# No note that a person writes has this many lines that each look like a row.
_MOST_FULL_LINES = 20


class DelimitedFile:
    """The header is `columns` if they are given, and else the row that best matches `names`."""

    def __init__(
        self, path: Path, names: Collection[str], encoding: str, separator: str | None, columns: Row
    ) -> None:
        self.path, self.encoding = path, encoding
        with io.TextIOWrapper(self._open(), encoding, newline="") as text:
            lines = list(islice(text, HEADER_WITHIN + 1))
        if "\0" in "".join(lines):
            raise UnicodeError("it holds NUL characters")
        if not "".join(lines).strip("\ufeff \t\r\n"):
            raise InputError(f"{path} is empty.")
        lines[0] = lines[0].removeprefix("\ufeff")

        def fit(mark: str) -> tuple[int, int]:
            rows = list(_split(lines, mark).values())
            if columns:
                return sum(len(row) == len(columns) for row in rows), 0
            return best_header(rows, names)[0]

        self.separator = separator or max(_SEPARATORS, key=fit)
        rows = _split(lines, self.separator)
        ends, self.top = [0, *rows], list(rows.values())
        if columns:
            start = next((i for i, row in enumerate(self.top) if sum(map(bool, row)) > 1), 0)
        else:
            start = best_header(self.top[:HEADER_WITHIN], names)[1] + 1
        self.header, self.skip = columns or self.top[start - 1], ends[start]
        self.body, self.filter = self.top[start:], RowFilter(self.header)
        if columns:
            self.filter.n_skipped = sum(map(any, self.top[:start]))
        # Rows may end in more separators than the header does, or in fewer.
        widths = [len(row) for row in self.body if self._fits(row)]
        if not widths and len(lines) > HEADER_WITHIN and sum(map(any, self.body)) > 1:
            self._refuse_uneven(
                *next((n, r) for n, r in enumerate(self.body, self.skip + 1) if any(r))
            )
        self.n_cells = mode(widths or [len(self.header)])

    def chunks(self, positions: Sequence[int]) -> Iterator[pd.DataFrame]:
        """The columns at these positions, indexed by the file's row numbers."""
        last: tuple[int, Row] = (0, [])
        for numbers, table in self._tables() if self.body else ():
            if len(empty := self._not_data(table)):
                kept = np.delete(np.arange(len(table)), empty)
                numbers, table = numbers[kept], table.take(kept)
            if len(table):
                last = numbers[-1], _row(table, -1)
                cells = {i: pd.arrays.ArrowExtensionArray(table[i]) for i in positions}
                yield pd.DataFrame(cells, numbers, copy=False)
        refuse_totals(*last, self.top)

    def _open(self) -> pa.NativeFile:
        return pa.input_stream(self.path, "gzip" if self.path.suffix.lower() == ".gz" else None)

    def _tables(self) -> Iterator[tuple[pd.Index, pa.Table]]:
        uneven: dict[int, str] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            uneven[row.number] = row.text
            return "skip"

        schema = pa.schema((str(i), pa.string()) for i in range(self.n_cells))
        start = self.skip + 1
        try:
            # Arrow numbers the rows only if it reads in one thread.
            reader = pyarrow.csv.open_csv(
                self._open(),
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=_BLOCK_BYTES,
                    skip_rows=self.skip,
                    column_names=schema.names,
                    encoding=self.encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                pyarrow.csv.ConvertOptions(column_types=schema, check_utf8=False),
            )
            end = pa.RecordBatch.from_pylist([], schema)
            for batch in chain(filter(len, reader), [end]):
                aside = list(uneven)
                numbers = pd.RangeIndex(start, start + len(batch) + len(aside))
                numbers = (numbers.difference(aside) if aside else numbers)[: len(batch)]
                if batch is not end:
                    # Arrow reads ahead, so some of the rows set aside belong to later batches.
                    start = numbers[-1] + 1
                    aside = [number for number in aside if number < start]
                table = self._tidied(batch, numbers)
                if mended := {n: r for n in aside if (r := self._mended(n, uneven.pop(n)))}:
                    extra = pa.Table.from_pylist(list(mended.values()), schema)
                    numbers, order = numbers.append(pd.Index(list(mended))).sort_values(
                        return_indexer=True
                    )
                    table = pa.concat_tables([table, extra]).take(order)
                yield numbers, table
        except pa.ArrowInvalid as error:
            raise InputError(
                f"{self.path} cannot be read from row {start} on ({error}). Is a quotation mark "
                f"left open, or is its {parameter('encoding')} not {self.encoding}?"
            ) from error

    def _tidied(self, batch: pa.RecordBatch, numbers: pd.Index) -> pa.Table:
        """Without spaces after separators, and checked for rows lost inside quotation marks."""
        columns = batch.columns
        for i, column in enumerate(columns if len(batch) else ()):
            # Searching a column's text as a whole is far quicker than searching each cell.
            text = column.buffers()[2].to_pybytes().decode()
            if "\n" in text or "\r" in text:
                for row in np.flatnonzero(pc.match_substring_regex(column, "[\r\n]")).tolist():
                    self._refuse_swallowed_rows(numbers[row], _row(batch, row))
            if " " in text or "\t" in text:
                if '"' in text:
                    column = pc.replace_substring_regex(column, '^ +"(.*)"$', r"\1")
                columns[i] = pc.ascii_ltrim_whitespace(column)
            if i >= len(self.header) and text.strip():
                for row in np.flatnonzero(pc.not_equal(columns[i], "")).tolist():
                    self._refuse_uneven(numbers[row], _row(batch, row))
        return pa.table(columns, schema=batch.schema)

    def _mended(self, number: int, text: str) -> dict[str, str]:
        """The cells of a row that Arrow set aside, by column; nothing for a row without data."""
        self._refuse_swallowed_rows(number, [text])
        cells = [*chain(*_split([text], self.separator).values())]
        if not self.filter.keeps(cells):
            return {}
        if not self._fits(cells):
            self._refuse_uneven(number, cells)
        return {str(i): cell for i, cell in enumerate([*cells, *[""] * self.n_cells])}

    def _fits(self, cells: Row) -> bool:
        return len(cells) >= self.filter.width and not "".join(cells[len(self.header) :]).strip()

    def _refuse_uneven(self, number: int, cells: Row) -> NoReturn:
        width = self.filter.width
        if len(cells) > width:
            advice = "Put quotes around any value that holds the separator."
        elif len(cells) == 1:
            advice = f"Remove it if it is a note, or else give the {parameter('separator')}."
        else:
            advice = "Is it a note, or cut short? Remove it, or fill it out."
        raise InputError(
            f"{self.path}, row {number} has {counted(len(cells), 'cell')}, but the header has "
            f"{width}. {advice}"
        )

    def _not_data(self, table: pa.Table) -> list[int]:
        """Narrowed down column by column, so that few rows need a closer look."""
        rows = np.arange(len(table))
        for i in reversed(range(self.filter.width > 1, self.filter.width)):
            cells = table[i].take(rows) if len(rows) < len(table) else table[i]
            # The name can stand with other spaces around it, so only its start is compared.
            odd = pc.or_(pc.equal(cells, ""), pc.starts_with(cells, self.filter.header[i]))
            if not len(rows := rows[odd.to_numpy()]):
                break
        return [row for row in rows.tolist() if not self.filter.keeps(_row(table, row))]

    def _refuse_swallowed_rows(self, number: int, cells: Row) -> None:
        """A note may have line breaks, but its lines do not repeat the values of other rows."""
        width = self.n_cells
        lines = [line.split(self.separator) for line in self.separator.join(cells).splitlines()]
        swallows = sum(len(line) >= width > 1 for line in lines) > _MOST_FULL_LINES
        if len(full := [line for line in lines if len(line) == width]) > 1:
            columns = zip(*(row for row in self.top if len(row) == width), strict=True)
            usual = {i: set(c) for i, c in enumerate(columns) if len(set(c)) < len(c) / 2}
            familiar = [sum(line[i].strip(' "') in usual[i] for i in usual) for line in full]
            swallows = not usual or sum(2 * count > len(usual) for count in familiar) > 1
        if swallows:
            raise InputError(
                f"{self.path}, row {number}: a quotation mark opens a cell that takes in the rows "
                f"down to {number + len(lines) - 1}. Remove the mark, or close it in the same row."
            )


def _split(lines: Sequence[str], separator: str) -> dict[int, Row]:
    """Each row's cells, under the number of its last line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return {reader.line_num: cells for cells in reader}  # noqa: B035


def _row(table: pa.Table | pa.RecordBatch, index: int) -> Row:
    return [column[index].as_py() for column in table.columns]
