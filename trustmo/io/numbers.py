"""Reads numbers as people write them, and refuses those that could mean two things."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trustmo.core.arrays import Bools, Floats
from trustmo.core.errors import InputError, parameter
from trustmo.io.threads import in_threads

# How programs spell a missing number. In a column of names, each is a name like any other.
MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "?", "-", "."})

# A column is converted in pieces of this length, several at a time.
PIECE_ROWS = 2**18
_SAMPLE_ROWS = 100
_OTHER = {".": ",", ",": "."}
_PATTERNS = {
    mark: rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+|%)?"
    for mark, other in _OTHER.items()
}
_EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}%?"


def marks_shown(texts: pa.Array) -> set[str]:
    """The decimal marks in a column of numbers. 1,5 and 0,125 show one, but 1,234 does not."""
    _, fits, numeric = _inspected(texts)
    return {mark for mark in fits if numeric and (fits[mark] & ~fits[_OTHER[mark]]).any()}


def parse_numbers(
    texts: pa.Array, mark: str | None, fixed: bool, locate: Callable[[Bools], str], column: str
) -> Floats:
    """NaN for what is no number. `locate` describes the first of some texts, for an error.

    `mark` is the file's decimal mark, if known. Unless it is `fixed`, the column overrules it.
    """
    plain, fits, numeric = _inspected(texts)
    only = {each: fits[each] & ~fits[other] for each, other in _OTHER.items()}
    own = [] if fixed else [each for each in only if only[each].any()]
    if numeric and len(own) == 2:
        raise InputError(
            f"The column {column!r} mixes decimal marks: {locate(only['.'])} and "
            f"{locate(only[','])}. Write them in one way."
        )
    if not own and not mark and numeric and (doubt := _matches(plain, _EITHER_WAY)).any():
        raise InputError(
            f"In the column {column!r}, {locate(doubt)}, which could have a decimal mark or a "
            f"thousands separator. Give the decimal mark with {parameter('decimal')}."
        )
    mark = own[0] if own else mark or "."
    digits = pc.if_else(fits[mark], plain, None)
    # Per cent as an exponent, since dividing by 100 would change the last digit.
    for old, new in ((_OTHER[mark], ""), (",", "."), ("%", "e-2")):
        digits = pc.replace_substring(digits, old, new)
    return _floats(digits).copy()


def plain_numbers(texts: pa.Array | pa.ChunkedArray, mark: str) -> Floats | None:
    """The quick way, for numbers and blanks as a program writes them; None for anything else."""
    # A cast is slow to fail, so a column of words must show itself on a few rows.
    if len(texts) > _SAMPLE_ROWS and not _inspected(texts[:_SAMPLE_ROWS])[2]:
        return None
    values = np.empty(len(texts))

    def fill(start: int) -> int:
        """Counts the blanks."""
        part = texts[start : start + PIECE_ROWS]
        if mark == ",":
            if pc.any(pc.match_substring(part, ".")).as_py():
                raise ValueError("another decimal mark")
            part = pc.replace_substring(part, ",", ".")
        if not pc.min(pc.binary_length(part)).as_py():
            part = pc.if_else(pc.equal(part, ""), None, part)
        values[start : start + PIECE_ROWS] = found = _floats(part)
        if np.count_nonzero(~np.isfinite(found)) != part.null_count:
            raise ValueError("a word such as inf")
        return int(part.null_count)

    # A failed cast is a ValueError too.
    with suppress(ValueError):
        if sum(in_threads(fill, range(0, len(texts), PIECE_ROWS))) < len(texts):
            return values
    return None


def _floats(texts: pa.Array) -> Floats:
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _inspected(texts: pa.Array) -> tuple[pa.Array, dict[str, Bools], bool]:
    """The texts tidied, which of them fit each mark, and whether all are numbers or missing."""
    plain = pc.replace_substring(pc.utf8_trim_whitespace(texts), "−", "-")
    # Spaces between thousands, twice, since the matches for neighbouring ones overlap.
    for _ in range(2):
        plain = pc.replace_substring_regex(plain, "(\\d)[ '’\u00a0\u202f](\\d{3}|%)", r"\1\2")
    fits = {mark: _matches(plain, pattern) for mark, pattern in _PATTERNS.items()}
    missing = np.array(pc.is_in(pc.utf8_lower(plain), pa.array(MISSING)))
    return plain, fits, bool((fits["."] | fits[","] | missing).all())


def _matches(texts: pa.Array, pattern: str) -> Bools:
    return np.array(pc.match_substring_regex(texts, f"^{pattern}$"), dtype=bool)


def plain_integers(texts: pa.Array | pa.ChunkedArray) -> np.ndarray | None:
    """Quicker still, where every cell is a few digits; None for anything else."""
    values = np.empty(len(texts), dtype=np.int64)

    def fill(start: int) -> bool:
        part = texts[start : start + PIECE_ROWS]
        if digits := pc.all(pc.ascii_is_decimal(part), skip_nulls=False).as_py():
            values[start : start + PIECE_ROWS] = pc.cast(part, pa.int32()).to_numpy()
        return bool(digits)

    with suppress(pa.ArrowInvalid):
        if len(texts) and all(in_threads(fill, range(0, len(texts), PIECE_ROWS))):
            return values
    return None
