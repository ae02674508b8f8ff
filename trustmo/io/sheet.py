"""Turns a file's cells into numbers, labels, groups and features, and notes what it merged."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.core.errors import InputError, LimitError
from trustmo.core.groups import MAX_GROUPS
from trustmo.core.labels import MAX_CLASSES, MOST_CODES, Label, plain_label
from trustmo.core.text import counted, folded, listing, quoted
from trustmo.io.grid import Grid
from trustmo.io.numbers import GAPS, Notation

_TRUTHS = {"true": True, "false": False}
# pandas reads these as missing, so a model that does not know one was trained on gaps in its place.
_READ_AS_GAPS = GAPS - {"?", "-", "."}
_UNKNOWN_OUTCOMES = GAPS - {"none", "-"}
# Spelling makes at most this many forms of one name, so beyond it no merging can help.
_SPELLINGS = 20
# A note goes into the report, so it quotes no value in fewer rows: that could be a person's name.
_COMMON = 5


@dataclass(frozen=True)
class _Cells:
    """A column of text as its distinct values; `rows` holds where each first occurs."""

    name: str
    codes: Ints
    texts: pd.Series
    rows: np.ndarray
    counts: Floats | Ints

    @cached_property
    def keys(self) -> pd.Series:
        return self.texts.map(folded)

    def first(self, marked: Bools) -> str:
        i = np.flatnonzero(marked)[np.argmin(self.rows[marked])]
        return f"row {self.rows[i]} holds {self.texts.iloc[i]!r:.60}"


class Sheet:
    """Each method gives one column, indexed by the file's row numbers.

    Where a row of the grid stands for many of the file, `repeats` says for how many.
    """

    def __init__(
        self, grid: Grid, decimal: str | None = None, repeats: Floats | None = None
    ) -> None:
        self.table, self.notes = grid.table, list(grid.notes)
        self._cells = {
            name: _as_cells(column, repeats)
            for name, column in self.table.items()
            if _is_text(column)
        }
        self._fixed = decimal is not None
        texts = (cells.texts for cells in self._cells.values())
        self._notation = Notation(decimal) if decimal else Notation.of(texts, grid.separator)

    def numbers(self, name: str, *, gaps: bool = False) -> pd.Series:
        if (cells := self._cells.get(name)) is None:
            return self.table[name]
        values, strays = self._read(cells)
        if (bad := strays if gaps else np.isnan(values)).any():
            raise InputError(f"The column {name!r} must hold numbers, but {cells.first(bad)}.")
        return self._spread(cells, values)

    def groups(self, name: str, levels: Sequence[Any] = ()) -> pd.Series:
        """Numbers where all are, and else names, of which only a blank is missing."""
        if (cells := self._cells.get(name)) is None:
            return self.table[name]
        if (found := self._typed(cells)) is not None:
            return found
        _refuse_many(cells, MAX_GROUPS)
        return self._spread(cells, self._spelled([cells], _words(levels), {""})[0])

    def feature(self, name: str, levels: Sequence[Any] = ()) -> pd.Series:
        """`levels` are the categories that a model knows for this column, which set the spelling."""
        if (cells := self._cells.get(name)) is None:
            return self.table[name]
        words = _words(levels)
        if not words and (found := self._typed(cells)) is not None:
            return found
        gaps = (_READ_AS_GAPS if words else {""}) - set(map(folded, words))
        values = self._spelled([cells], words, gaps)[0]
        if words and (
            new := sorted({value for value in values if isinstance(value, str)} - set(words))
        ):
            self.notes.append(
                f"In {name}, the model was not trained on {_common(new, cells, values)}."
            )
        return self._spread(cells, values)

    def labels(
        self, names: Sequence[str], classes: Sequence[Label], typed: Sequence[str]
    ) -> list[pd.Series]:
        """Columns that share their labels: a model's `classes`, if any, and those the user typed."""
        texts = [self._cells[name] for name in names if name in self._cells]
        found = {} if _words(classes) else {cells.name: self._typed(cells) for cells in texts}
        if words := [cells for cells in texts if found.get(cells.name) is None]:
            for cells in words:
                _refuse_many(cells, MAX_CLASSES)
            gaps = _UNKNOWN_OUTCOMES - set(map(folded, [*_words(classes), *typed]))
            for cells, values in zip(
                words, self._spelled(words, _words(classes), gaps), strict=True
            ):
                self._refuse_mixed(cells, pd.isna(values))
                found[cells.name] = self._spread(cells, values)
        return [found.get(name, self.table[name]) for name in names]

    def _read(self, cells: _Cells) -> tuple[Floats, Bools]:
        """The numbers, and which texts are neither a number nor a gap."""
        values = self._notation.read(cells.texts, cells.rows, cells.name, self._fixed)
        strays = np.isnan(values)
        strays[strays] = ~cells.texts[strays].map(folded).isin(GAPS)
        return values, strays

    def _typed(self, cells: _Cells) -> pd.Series | None:
        """The column as numbers or as truth values, if that is what it holds."""
        values, strays = self._read(cells)
        count = int(np.count_nonzero(~np.isnan(values)))
        if strays.any() and count > max(MOST_CODES, 4 * strays.sum()):
            raise InputError(
                f"The column {cells.name!r} holds numbers, but {cells.first(strays)}. "
                "Correct it, or leave it blank if it is not known."
            )
        if count and not strays.any():
            self._note_gaps(cells, np.isnan(values))
            whole = (
                not np.isnan(values).any() and not (values % 1).any() and abs(values).max() < 2**53
            )
            return self._spread(cells, values.astype(np.int64) if whole else values)
        if not count and strays.any() and cells.keys[strays].isin(_TRUTHS).all():
            self._note_gaps(cells, ~strays)
            return self._spread(cells, cells.keys.map(_TRUTHS).to_numpy())
        return None

    def _refuse_mixed(self, cells: _Cells, gaps: Bools) -> None:
        values, _ = self._read(cells)
        words = np.isnan(values) & ~gaps
        if words.any() and {0, 1} == set(values[~np.isnan(values)].tolist()):
            raise InputError(
                f"The column {cells.name!r} holds 0 and 1, but {cells.first(words)}. "
                "Correct it, or leave it blank if it is not known."
            )

    def _spelled(
        self, columns: Sequence[_Cells], known: Iterable[str], gaps: Collection[str]
    ) -> list[np.ndarray]:
        """Each text in one spelling: the known one, or else the commonest."""
        counts: dict[str, dict[str, int]] = {}
        for cells in columns:
            for key, text, n in zip(cells.keys, cells.texts, cells.counts.tolist(), strict=True):
                forms, form = counts.setdefault(key, {}), " ".join(text.split())
                forms[form] = forms.get(form, 0) + n
        exact = set(known)
        spelling = {key: max(sorted(forms), key=forms.__getitem__) for key, forms in counts.items()}
        spelling |= {folded(word): word for word in sorted(exact)}
        found = []
        for cells in columns:
            self._note_gaps(cells, cells.keys.isin(gaps).to_numpy())
            pairs = list(zip(cells.keys, cells.texts, strict=True))
            values = [
                np.nan if key in gaps else text if text in exact else spelling[key]
                for key, text in pairs
            ]
            merged = [
                (text, v) for (_, text), v in zip(pairs, values, strict=True) if v == v != text
            ]
            if merged:
                common = [
                    f"{t!r} as {v!r}"
                    for t, v in merged
                    if sum(counts[folded(t)].values()) >= _COMMON
                ]
                self.notes.append(
                    f"In {cells.name}, spellings that differ only in letter case or spacing were "
                    f"merged: {_with_rare(sorted(common), len(merged))}."
                )
            found.append(np.array(values, dtype=object))
        return found

    def _note_gaps(self, cells: _Cells, gaps: Bools) -> None:
        spelt = gaps.copy()
        spelt[gaps] = cells.texts[gaps].str.strip() != ""
        if spelt.any():
            rows = counted(int(cells.counts[spelt].sum()), "row")
            self.notes.append(
                f"In {cells.name}, {quoted(cells.texts[spelt])} in {rows} was read as missing."
            )

    def _spread(self, cells: _Cells, values: np.ndarray) -> pd.Series:
        return pd.Series(values[cells.codes], self.table.index, name=cells.name).infer_objects()


def matching(text: Any, labels: Iterable[Any]) -> Any:
    """The label that a user's typed word stands for; the word itself if there is none."""
    if text is None:
        return None
    options = [plain_label(label) for label in labels if not pd.isna(label)]
    key = folded(str(text))
    number = _TRUTHS.get(key, pd.to_numeric(key, errors="coerce"))
    same: Mapping[bool, Label] = {
        label == text: label
        for label in options
        if (folded(label) == key if isinstance(label, str) else label == number)
    }
    return same.get(
        True, same.get(False, text if options or pd.isna(number) else plain_label(number))
    )


def _common(new: Sequence[str], cells: _Cells, values: np.ndarray) -> str:
    rows = pd.Series(cells.counts).groupby(values).sum()
    return _with_rare([repr(value) for value in new if rows[value] >= _COMMON], len(new))


def _with_rare(common: list[str], total: int) -> str:
    rare = [counted(total - len(common), "rare value")] * (total > len(common))
    return listing([*common, *rare], 5)


def _words(labels: Iterable[Any]) -> list[str]:
    return [label for label in labels if isinstance(label, str)]


def _is_text(column: pd.Series) -> bool:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    return pd.api.types.infer_dtype(values, skipna=True) == "string"


def _as_cells(column: pd.Series, repeats: Floats | None) -> _Cells:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    first = np.empty(len(distinct), dtype=np.intp)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    texts = pd.Series(np.asarray(distinct, dtype=object)).fillna("").astype(str)
    return _Cells(
        str(column.name),
        codes.astype(np.int32),
        texts,
        column.index.to_numpy()[first],
        np.bincount(codes, repeats),
    )


def _refuse_many(cells: _Cells, most: int) -> None:
    if len(cells.texts) > _SPELLINGS * most:
        raise LimitError(
            f"The column {cells.name!r} has {len(cells.texts):,} distinct values, and the limit is "
            f"{most:,}. Is it an identifier or free text?"
        )
