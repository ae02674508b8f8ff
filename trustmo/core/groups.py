"""Sensitive attributes as group codes, with their intersections."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd

from trustmo.core.arrays import Ints
from trustmo.core.bands import banded
from trustmo.core.errors import InputError, LimitError
from trustmo.core.labels import Coded, Label, in_order
from trustmo.core.text import counted, folded, quoted
from trustmo.core.validation import check_choice

MAX_ATTRIBUTES = 12
MAX_GROUPS = 500
MAX_INTERSECTION_GROUPS = 3_000
CROSS = " × "
_STAND_IN = re.compile(
    r"\b(unknown|undisclosed|unspecified|declin\w+|refused|missing|n/a|null|nan|prefer not"
    r"|(wish|want|choose not) to|not (stated|specified|disclosed|provided|known|reported|given)"
    r"|no answer)\b|^(na|\?)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Groups:
    """One attribute or intersection. A row of unknown group has the code `len(labels)`."""

    name: str
    labels: tuple[Label, ...]
    codes: Ints
    parts: tuple[str, ...]
    note: str = ""

    @property
    def slots(self) -> int:
        """How many codes there are, the unknown one included."""
        return len(self.labels) + 1

    @property
    def unknown_label(self) -> str:
        return "unknown (missing)" if "unknown" in self.labels else "unknown"

    @classmethod
    def of(
        cls,
        name: str,
        column: pd.Series,
        edges: Sequence[float] | None = None,
        n_rows: int = 0,
        n_bands: int = 4,
    ) -> "Groups":
        """`n_rows` is how many rows the column stands for, if that is more than it has."""
        column, note = banded(name, column, edges, n_bands)
        coded = Coded.of(column, f"The column {name!r}", MAX_GROUPS).without_blanks()
        if len(coded.values) > max(50, len(column) / 2, n_rows / 2):
            raise LimitError(
                f"The column {name!r} has {len(coded.values):,} distinct values in "
                f"{counted(len(column), 'row')}, so it looks like an identifier, not like groups."
            )
        if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
            categories = Coded.of(pd.Series(column.cat.categories), name, MAX_GROUPS)
            labels = tuple(categories.without_blanks().values)
        else:
            labels = in_order(coded.values)
        if not coded.values:
            raise InputError(f"The column {name!r} is missing in every row.")
        codes = coded.recoded(labels)
        codes[codes < 0] = len(labels)
        return cls(name, labels, codes, (name,), note or _lookalike_note(name, labels))

    @classmethod
    def crossing(cls, parts: Sequence["Groups"]) -> "Groups":
        """Every combination of the parts' groups, those without rows too."""
        labels = tuple(CROSS.join(map(str, cell)) for cell in product(*(p.labels for p in parts)))
        codes = np.zeros(len(parts[0].codes), dtype=np.int32)
        unknown = np.zeros(len(codes), dtype=bool)
        for part in parts:
            codes *= len(part.labels)
            codes += part.codes
            unknown |= part.codes == len(part.labels)
        codes[unknown] = len(labels)
        names = tuple(part.name for part in parts)
        return cls(CROSS.join(names), labels, codes.astype(np.int16), names)


def may_mean_unknown(group: object) -> bool:
    """Whether a group's name, or a part of it, looks like a way of saying that it is not known."""
    return any(_STAND_IN.search(part) for part in str(group).split(CROSS))


def build_groups(
    columns: Mapping[str, pd.Series],
    bands: Mapping[str, Sequence[float]],
    intersections: bool | Sequence[Sequence[str]],
    n_rows: int = 0,
) -> list[Groups]:
    """Each attribute, then each intersection."""
    if len(columns) > MAX_ATTRIBUTES:
        raise LimitError(
            f"sensitive_features has {len(columns)} columns, and the limit is {MAX_ATTRIBUTES}."
        )
    single = {
        name: Groups.of(name, column, bands.get(name), n_rows) for name, column in columns.items()
    }
    crossed = [[single[name] for name in names] for names in _crossed(list(single), intersections)]
    cells = sum(math.prod(len(part.labels) for part in parts) for parts in crossed)
    if cells > MAX_INTERSECTION_GROUPS:
        raise LimitError(
            f"The intersections of {quoted(single)} hold {cells:,} groups, and the limit is "
            f"{MAX_INTERSECTION_GROUPS:,}. List the ones that you need in intersections, "
            "or switch them off."
        )
    return [*single.values(), *map(Groups.crossing, crossed)]


def _crossed(names: list[str], wanted: bool | Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    if isinstance(wanted, bool | np.bool_):
        sizes = range(2, len(names) + 1) if wanted else ()
        return [parts for size in sizes for parts in combinations(names, size)]
    crossed: dict[frozenset[str], tuple[str, ...]] = {}
    for parts in wanted if isinstance(wanted, list | tuple) else [wanted]:
        listed = tuple(map(str, parts)) if isinstance(parts, list | tuple) else ()
        if len(listed) < 2 or len(set(listed)) < len(listed):
            raise InputError(
                "intersections must be True, False or a list such as [('sex', 'race')], "
                f"but holds {parts!r}."
            )
        for name in listed:
            check_choice("attribute in intersections", name, names)
        crossed.setdefault(frozenset(listed), listed)
    return list(crossed.values())


def _lookalike_note(name: str, labels: Sequence[Label]) -> str:
    spellings: dict[str, list[Label]] = {}
    for label in labels:
        spellings.setdefault(folded(str(label)), []).append(label)
    alike = [label for same in spellings.values() if len(same) > 1 for label in same]
    if not alike:
        return ""
    return (
        f"In {name}, {quoted(alike)} differ only in letter case, spacing or type, "
        "and were counted as separate groups."
    )
