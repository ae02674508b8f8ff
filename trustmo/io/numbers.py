"""Reads numbers as people write them, and refuses those that could mean two things."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError

# How programs spell a gap. In a column of groups, each is a name like any other.
GAPS = frozenset({"", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "?", "-", "."})

_SPACING = "[ '’\u00a0\u202f]"
_EITHER_WAY = r"[+-]?[1-9]\d{0,2}[.,]\d{3}%?"


def _pattern(mark: str) -> str:
    point, group = (r"\.", ",") if mark == "." else (",", r"\.")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    return rf"[+-]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?%?"


def tidied(texts: pd.Series) -> pd.Series:
    """Without a typographic minus, or spaces between thousands or before a per cent sign."""
    plain = texts.str.strip().str.replace("−", "-")
    # Twice, since the matches for neighbouring gaps overlap.
    for _ in range(2):
        plain = plain.str.replace(rf"(\d){_SPACING}(\d{{3}}|%)", r"\1\2", regex=True)
    return plain


@dataclass(frozen=True)
class Notation:
    """`mark` is the file's decimal mark, or None where nothing in the file shows it."""

    mark: str | None

    @classmethod
    def of(cls, columns: Iterable[pd.Series], separator: str | None) -> "Notation":
        """From each column's distinct texts. 1,5 and 0,125 show the mark, but 1,234 does not."""
        shown = set()
        for texts in columns:
            sample = tidied(texts.head(2_000))
            point, comma = (sample.str.fullmatch(_pattern(mark)) for mark in ".,")
            if (point | comma | sample.str.casefold().isin(GAPS)).all():
                shown |= {
                    mark
                    for mark, only in ((".", point & ~comma), (",", comma & ~point))
                    if only.any()
                }
        if not shown and separator in (",", None):
            return cls(".")
        return cls(shown.pop() if len(shown) == 1 else None)

    def read(self, texts: pd.Series, rows: np.ndarray, column: str, fixed: bool = False) -> Floats:
        """NaN for what is no number. `rows` holds where each text first occurs.

        Unless the mark was `fixed` by the user, a column's own values overrule the file's.
        """
        plain = tidied(texts)
        fits = {mark: plain.str.fullmatch(_pattern(mark)).to_numpy(bool) for mark in ".,"}
        only = {mark: fits[mark] & ~fits[other] for mark, other in (".,", ",.")}
        own = [] if fixed else [mark for mark in only if only[mark].any()]
        numeric = (fits["."] | fits[","] | plain.str.casefold().isin(GAPS)).all()
        if numeric and len(own) == 2:
            i, j = (int(np.argmax(only[mark])) for mark in own)
            raise InputError(
                f"The column {column!r} mixes decimal marks: row {rows[i]} holds {texts.iloc[i]!r} "
                f"and row {rows[j]} holds {texts.iloc[j]!r}. Write them in one way."
            )
        mark = own[0] if own else self.mark
        if mark is None and numeric and (doubt := plain.str.fullmatch(_EITHER_WAY)).any():
            i = int(np.argmax(doubt))
            raise InputError(
                f"In the column {column!r}, row {rows[i]} holds {texts.iloc[i]!r}, which could have "
                "a decimal mark or a thousands separator. Give the decimal mark with --decimal."
            )
        mark = mark or "."
        digits = plain.str.replace("," if mark == "." else ".", "").str.replace(",", ".")
        # As an exponent, since dividing by 100 would differ from the plain number in its last digit.
        digits = digits.str.replace(r"^([^eE]*)%$", r"\1e-2", regex=True)
        usable = fits[mark] & ~digits.str.endswith("%").to_numpy(bool)
        values = np.full(len(texts), np.nan)
        values[usable] = digits[usable].to_numpy(dtype=object).astype(float)
        return values
