"""Writes CSV files that are safe to open in a spreadsheet."""

import csv
import re
from pathlib import Path

import pandas as pd

from trustmo.io.atomic import FilePath, write_text

# A spreadsheet that splits on semicolons or tabs starts a new cell after each of them.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def write_csv(table: pd.DataFrame, path: FilePath) -> Path:
    """Text that would run as a formula gets a leading apostrophe; numbers stay numbers."""
    safe = table.astype(object).map(_inert).rename(columns=_inert)
    # Without the byte-order mark, Excel does not read the file as UTF-8.
    text = safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\r\n")
    return write_text(path, "\ufeff" + text)


def _inert(cell: object) -> object:
    if pd.api.types.is_number(cell) or cell is None or cell is pd.NA or cell is pd.NaT:
        return cell
    return _FORMULA.sub(r"\1'", str(cell))
