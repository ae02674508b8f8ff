"""The values of a sensitive column that stand for "group not known"."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from trustmo.core.arrays import Bools, Floats
from trustmo.core.bands import is_quantity
from trustmo.core.labels import Coded, in_order
from trustmo.core.spellings import canonical, means_unknown

_MOST_SPELLINGS = 100


@dataclass(frozen=True)
class Unknowns:
    """The values that mean "group not known": the ordinary ones and `extra`, but none in `kept`.

    `by_attribute` holds further values for single attributes, which `of` adds to `extra`.
    """

    extra: Collection[object] = ()
    kept: Collection[object] = ()
    ordinary: bool = True
    by_attribute: Mapping[str, Collection[object]] = field(default_factory=dict)

    @classmethod
    def given(cls, unknown: object, kept: Collection[object] = ()) -> "Unknowns":
        """From one value, a list of them, or a mapping from attributes to either."""
        if isinstance(unknown, Mapping):
            own = {str(name): _listed(values) for name, values in unknown.items()}
            return cls(kept=kept, by_attribute=own)
        return cls(_listed(unknown), kept)

    def of(self, attribute: str) -> "Unknowns":
        extra = (*self.extra, *self.by_attribute.get(attribute, ()))
        return replace(self, extra=extra, by_attribute={})

    def __contains__(self, value: object) -> bool:
        spelling = canonical(value)
        if spelling in map(canonical, self.extra):
            return True
        if self.ordinary and isinstance(value, str) and spelling not in map(canonical, self.kept):
            return means_unknown(value)
        return not str(value).strip()

    def counted(self, coded: Coded, row_counts: Floats | None) -> dict[str, int]:
        """The rows under each such value, blanks aside."""
        sizes = coded.sizes(row_counts)
        return {str(v): sizes[v] for v in in_order(sizes) if v in self and str(v).strip()}

    def among_numbers(self, column: pd.Series) -> tuple[pd.Series, Bools]:
        """The column with such values missing, and where they were. The rest should be numbers."""
        numeric = pd.api.types.is_numeric_dtype(column)
        numbers = column if numeric else pd.to_numeric(column.astype(object), errors="coerce")
        codes = pd.to_numeric(pd.Series(map(canonical, self.extra), dtype=object), errors="coerce")
        words = column[numbers.isna() & column.notna()].astype(str).unique()[:_MOST_SPELLINGS]
        marked = numbers.isin(codes.dropna())
        if spelt := [word for word in words if word in self]:
            marked |= column.astype(str).isin(spelt)
        if not marked.any():
            return column, marked.to_numpy(bool)
        all_numbers = (numbers.isna() == (column.isna() | marked))[~marked].all()
        return (numbers if all_numbers else column).mask(marked), marked.to_numpy(bool)

    def removed_from_quantity(
        self, column: pd.Series, row_counts: Floats | None = None, banded: bool = False
    ) -> tuple[pd.Series, dict[str, int]]:
        """A quantity, such as age, with such values missing and counted, ready to cut into bands.

        Any other column comes back as it is.
        """
        plain = pd.api.types.is_numeric_dtype(column) and not self.extra
        if plain or not (banded or _holds_numbers(column)):
            return column, {}
        numbers, marked = self.among_numbers(column)
        if not marked.any() or not (banded or is_quantity(numbers)):
            return column, {}
        coded = Coded.of(column[marked], f"The column {column.name!r}", _MOST_SPELLINGS)
        return numbers, self.counted(coded, None if row_counts is None else row_counts[marked])


def _listed(values: object) -> tuple[object, ...]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return tuple(values)
    return () if values is None else (values,)


def _holds_numbers(column: pd.Series) -> bool:
    """Judged on a sample, which spares a long column of words the attempt to parse it."""
    sample = column.iloc[:: 1 + len(column) // 200].astype(str)
    return bool(pd.to_numeric(sample, errors="coerce").notna().any())
