"""Reads the cells of a CSV file as text, with Arrow."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trustmo.core.errors import InputError, parameter
from trustmo.core.text import counted
from trustmo.io.header import HEADER_WITHIN, Row, RowFilter, best_header, refuse_totals
from trustmo.io.threads import in_threads

_SEPARATORS = ",;\t|"
_BLOCK_BYTES = 2**22
_LONGEST_ROW = 2**23
_TAIL_BYTES = 2**12
# No note that a person writes has this many lines that each look like a row.
_MOST_FULL_LINES = 20


class _Block(NamedTuple):
    """Rows as Arrow parsed them. The `uneven` ones are not in `table`; the block's first is 1."""

    table: pa.Table
    uneven: dict[int, str]
    # The positions in the table of rows that need a closer look.
    multiline: dict[int, Row]
    overfull: list[int]
    doubtful: list[int]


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
        first, lines[0] = lines[0], lines[0].removeprefix("\ufeff")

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
        self.skip_bytes = len("".join([first, *lines[1:]][: self.skip]).encode())
        self.body, self.filter = self.top[start:], RowFilter(self.header)
        if columns:
            self.filter.n_skipped = sum(map(any, self.top[:start]))
        # Rows may end in more separators than the header does, or in fewer.
        widths = [len(row) for row in self.body if self._fits(row)]
        if not widths and len(lines) > HEADER_WITHIN and sum(map(any, self.body)) > 1:
            first_row = next(i for i, row in enumerate(self.body) if any(row))
            self._refuse_uneven(self.skip + 1 + first_row, self.body[first_row])
        self.n_cells = mode(widths or [len(self.header)])
        self.schema = pa.schema((str(i), pa.string()) for i in range(self.n_cells))
        mark = re.escape(self.separator).encode()
        self._quoted_cell = re.compile(rb'(?<![^%b\r\n]) *("[^"]*(?:""[^"]*)*("?))' % mark)
        self._closing_quote = re.compile(rb'[^%b\r\n "]"(?!")' % mark)

    def chunks(self, positions: Sequence[int]) -> Iterator[pd.DataFrame]:
        """The columns at these positions, indexed by the file's row numbers."""
        last: tuple[int, Row] = (0, [])
        for numbers, table in self._tables() if self.body else ():
            if len(table):
                last = numbers[-1], _row(table, -1)
                cells = {i: pd.arrays.ArrowExtensionArray(table[i]) for i in positions}
                yield pd.DataFrame(cells, numbers, copy=False)
        refuse_totals(*last, self.top)

    def _open(self) -> pa.NativeFile:
        return pa.input_stream(self.path, "gzip" if self.path.suffix.lower() == ".gz" else None)

    def _tables(self) -> Iterator[tuple[pd.Index, pa.Table]]:
        start = self.skip + 1
        try:
            for block in in_threads(self._parsed, self._blocks()):
                yield self._checked(block, start)
                start += len(block.table) + len(block.uneven)
        except pa.ArrowInvalid as error:
            raise InputError(
                f"{self.path} cannot be read from row {start} on ({error}). Is a quotation mark "
                f"left open, or is its {parameter('encoding')} not {self.encoding}?"
            ) from error

    def _blocks(self) -> Iterator[bytearray]:
        """Whole rows in UTF-8. Arrow's own threads would lose the numbers of the rows."""
        encoding, rest = codecs.lookup(self.encoding).name, bytearray()
        with pa.transcoding_input_stream(self._open(), encoding, "utf-8") as file:
            file.read(self.skip_bytes)
            while more := file.read_buffer(_BLOCK_BYTES):
                data = bytearray().join([rest, more])
                # A row without end is passed on, to be refused in its turn.
                end = self._last_row_end(data) or (len(data) if len(data) > _LONGEST_ROW else 0)
                rest = data[end:]
                del data[end:]
                if data:
                    yield data
        if rest:
            yield rest

    def _last_row_end(self, data: bytes | bytearray) -> int:
        stop = data.rfind(b'"') + 1
        # What follows a quotation mark such as x" is outside any quotes, which saves a full scan.
        known = self._closing_quote.search(data, max(stop - _TAIL_BYTES, 0), stop)
        for start in (known.end(), 0) if known else (0,):
            end = _last_line_end(data, len(data) - data.endswith(b"\r"))
            for cell in reversed(list(self._quoted_cell.finditer(data, start, stop))):
                if cell.start() < end and (end < cell.end() or not cell[2]):
                    end = _last_line_end(data, cell.start())
            if end >= start:
                break
        return end

    def _parsed(self, data: bytes | bytearray) -> _Block:
        """Runs in a thread, so it refuses no row: it does not know their numbers in the file."""
        uneven: dict[int, str] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            uneven[row.number] = row.text
            return "skip"

        if len(data) > _LONGEST_ROW and not self._last_row_end(data):
            raise pa.ArrowInvalid("the row does not end")
        if not data.isascii():
            data.decode()
        if (quotes := b'"' in data) and b' "' in data:
            # Arrow sees a quotation mark only at the very start of a cell.
            data = self._quoted_cell.sub(lambda cell: cell[1], data)
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=self.schema.names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=quotes,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=self.schema, check_utf8=False),
        )
        columns, multiline, overfull = table.combine_chunks().columns, set(), set()
        spaces = b" " in data or b"\t" in data
        for i, column in enumerate(columns if len(table) else ()):
            # Searching a column's text as a whole is far quicker than searching each cell.
            text = column.chunk(0).buffers()[2].to_pybytes() if quotes or spaces else b""
            if b"\n" in text or b"\r" in text:
                multiline.update(_where(pc.match_substring_regex(column, "[\r\n]")))
            if b" " in text or b"\t" in text:
                columns[i] = pc.ascii_ltrim_whitespace(column)
            if i >= len(self.header):
                overfull.update(_where(pc.not_equal(columns[i], "")))
        untrimmed = {row: _row(table, row) for row in sorted(multiline)}
        table = pa.table(columns, schema=self.schema)
        return _Block(table, uneven, untrimmed, sorted(overfull), self._doubtful(table))

    def _checked(self, block: _Block, start: int) -> tuple[pd.Index, pa.Table]:
        """The block's rows of data, mended, and their numbers in the file."""
        table, uneven = block.table, {n + start - 1: text for n, text in block.uneven.items()}
        numbers = pd.RangeIndex(start, start + len(table) + len(uneven))
        if uneven:
            numbers = numbers.difference(list(uneven))
        for row, cells in block.multiline.items():
            self._refuse_swallowed_rows(numbers[row], cells)
        for row in block.overfull:
            if not self._fits(cells := _row(table, row)):
                self._refuse_uneven(numbers[row], cells)
        if empty := [row for row in block.doubtful if not self.filter.keeps(_row(table, row))]:
            kept = np.delete(np.arange(len(table)), empty)
            numbers, table = numbers[kept], table.take(kept)
        if mended := {n: new for n, text in uneven.items() if (new := self._mended(n, text))}:
            extra = pa.Table.from_pylist(list(mended.values()), self.schema)
            numbers, order = numbers.append(pd.Index(list(mended))).sort_values(return_indexer=True)
            table = pa.concat_tables([table, extra]).take(order)
        return numbers, table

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

    def _doubtful(self, table: pa.Table) -> list[int]:
        """Rows that may be empty or a repeated header, narrowed down column by column."""
        rows = None
        # The first column may start with a byte-order mark, so it counts only if it is alone.
        for i in reversed(range(1 if self.filter.width > 1 else 0, self.filter.width)):
            cells, name = table[i] if rows is None else table[i].take(rows), self.filter.header[i]
            # The name can stand in another case or spacing, so only its first letter is compared.
            lower, upper = name[:1].lower(), name[:1].upper()
            named = pc.or_(pc.starts_with(cells, lower), pc.starts_with(cells, upper))
            odd = pc.or_(pc.equal(pc.binary_length(cells), 0), named)
            if self.filter.width == 1:
                odd = pc.or_(odd, pc.starts_with(cells, "\ufeff"))
            found = np.array(_where(odd), dtype=int)
            if not len(rows := found if rows is None else rows[found]):
                break
        return list(range(len(table))) if rows is None else rows.tolist()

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


def _last_line_end(data: bytes | bytearray, stop: int) -> int:
    feed = data.rfind(b"\n", 0, stop)
    return max(feed, data.rfind(b"\r", feed + 1, stop)) + 1


def _where(marked: pa.ChunkedArray) -> list[int]:
    return np.flatnonzero(marked.to_numpy()).tolist() if pc.any(marked).as_py() else []


def _row(table: pa.Table, index: int) -> Row:
    return [column[index].as_py() for column in table.columns]
