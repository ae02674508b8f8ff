"""Finds a table's header among a file's lines, and checks the rows under it."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trustmo.core.errors import InputError, LimitError
from trustmo.core.text import counted, folded, quoted
from trustmo.core.validation import unknown_name

MAX_COLUMNS = 5_000
HEADER_WITHIN = 100
_ROWS_REMEMBERED = 200
# A row's number in the file, and its cells.
Line = tuple[int, Sequence[str]]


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


def split_lines(
    text: Iterable[str], separator: str, file: Path, whole: bool = True
) -> Iterator[Line]:
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    start, recent = 1, deque[Sequence[str]](maxlen=_ROWS_REMEMBERED)
    try:
        for cells in reader:
            if reader.line_num == start:
                recent.append(cells)
            elif whole and _swallows_rows(cells, separator, recent):
                raise InputError(
                    f"{file}, row {start}: a quotation mark opens a cell that takes in the rows down "
                    f"to {reader.line_num}. Remove the mark, or close it in the same row."
                )
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if whole:
            raise InputError(f"{file}, row {start}: {error}. Is a quote left open?") from error


def _swallows_rows(cells: Sequence[str], separator: str, recent: Sequence[Sequence[str]]) -> bool:
    """Whether a record of several lines holds whole rows, and not merely a note with line breaks."""
    width = next((len(row) for row in reversed(recent) if len(row) > 1), 0)
    lines = [line.split(separator) for line in separator.join(cells).splitlines()]
    full = [line for line in lines if len(line) == width]
    if len(full) < 2:
        # Rows whose own cells hold the separator split into more than the width.
        return sum(len(line) >= width > 1 for line in lines) > _ROWS_REMEMBERED // 10
    columns = zip(*(row for row in recent if len(row) == width), strict=True)
    repeated = {
        i: set(column) for i, column in enumerate(columns) if len(set(column)) < len(column) / 2
    }
    familiar = [sum(line[i].strip(' "') in seen for i, seen in repeated.items()) for line in full]
    return not repeated or sum(2 * count > len(repeated) for count in familiar) > 1


class Body:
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
