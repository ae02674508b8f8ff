"""Finds a table's header and its columns, and tells rows of data from the other rows."""

import re
from collections.abc import Collection, Sequence

from trustmo.core.errors import InputError, LimitError, parameter
from trustmo.core.text import folded
from trustmo.core.validation import unknown_name

MAX_COLUMNS = 5_000
HEADER_WITHIN = 100
Row = Sequence[str]


def unpunctuated(name: str) -> str:
    """LightGBM and ONNX store a column such as "30 days late" with underscores."""
    return re.sub(r"\W", "_", folded(name)).removeprefix("_")


def best_header(rows: Sequence[Row], names: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well the best row matches the names, and its index. Short of all, the fullest wins."""
    keys = set(map(unpunctuated, names))
    scores = []
    for cells in rows:
        found = len(keys.intersection(map(unpunctuated, cells)))
        scores.append((found, 0 if found == len(keys) else sum(map(bool, cells))))
    best = max(scores, default=(0, 0))
    return best, scores.index(best) if scores else 0


def find_columns(header: Row, names: Collection[str], others: bool) -> dict[str, list[int]]:
    """The positions of each name, which are several where the header repeats it.

    The copies of x are also called x.0, x.1 and so on, as in pandas.
    """
    if len(header) > MAX_COLUMNS:
        raise LimitError(f"The file has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}.")
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    labels = {}
    for i, cell in enumerate(header):
        if cell.strip():
            earlier = exact.setdefault(folded(cell), [])
            labels[i] = f"{cell.strip()}.{len(earlier)}" if earlier else cell.strip()
            earlier.append(i)
            loose.setdefault(unpunctuated(cell), []).append(i)
    for key, copies in list(exact.items()):
        for n, i in enumerate(copies if len(copies) > 1 else ()):
            exact.setdefault(f"{key}.{n}", [i])
            loose.setdefault(f"{unpunctuated(key)}_{n}", [i])
    found = {name: exact.get(folded(name)) or loose.get(unpunctuated(name), []) for name in names}
    if absent := [name for name in names if not found[name]]:
        problem = str(unknown_name("column", absent[0], labels.values()))
        if len(labels) == 1:
            problem += f" If that is several columns, give the {parameter('separator')}."
        if not any(found.values()):
            problem += f" If the file has no header row, give its {parameter('columns')}."
        raise InputError(problem)
    # Whoever names x.1 knows that x is the first copy.
    singled_out = {copies[0] for copies in found.values() if len(copies) == 1}
    for name, (first, *rest) in found.items():
        found[name] = [first, *(i for i in rest if i not in singled_out)]
    if others:
        taken = {i for copies in found.values() for i in copies}
        found |= {label: [i] for i, label in labels.items() if i not in taken}
    return dict(sorted(found.items(), key=lambda item: item[1]))


class RowFilter:
    """Passes over empty rows, and over repeated headers, which it counts."""

    def __init__(self, header: Row) -> None:
        self.width = max((i + 1 for i, cell in enumerate(header) if cell.strip()), default=0)
        self.header = [cell.strip() for cell in header[: self.width]]
        self.n_skipped = 0

    def keeps(self, cells: Row) -> bool:
        # Where files were joined, a byte-order mark can stand before the first name.
        repeats = len(cells) >= self.width and all(
            folded(cell).strip('\ufeff"') == folded(name).strip('"')
            for cell, name in zip(cells, self.header, strict=False)
        )
        self.n_skipped += repeats
        return not repeats and any(cell.strip() for cell in cells)


def refuse_totals(number: int, last_row: Row, top: Sequence[Row]) -> None:
    """A spreadsheet's row of totals would be audited as one more person."""
    label, *rest = [cell for cell in last_row if cell.strip()] or [""]
    ordinary = sum(label in row for row in top) > 1 or any(re.search(r"[^\W\d]", c) for c in rest)
    if re.fullmatch(r"(grand )?totals?:?|sum", folded(label)) and not ordinary:
        raise InputError(f"The last row, {number}, starts with {label!r}. Remove a row of totals.")
