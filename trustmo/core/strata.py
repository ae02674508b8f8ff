"""Sorts rows into strata of people who are alike on some columns."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from trustmo.core.bands import is_quantity
from trustmo.core.errors import InputError, LimitError
from trustmo.core.groups import Groups
from trustmo.core.text import quoted

MAX_STRATA = 1_000
MAX_STRATUM_GROUPS = 20_000
_ROWS_A_STRATUM, _MOST_BANDS = 200, 50


def build_strata(
    columns: Mapping[str, pd.Series],
    bands: Mapping[str, Sequence[float]],
    attributes: Sequence[Groups],
    n_rows: int = 0,
) -> Groups:
    """The combinations that occur. A gap is a value of its own, so no row is left out."""
    single = [groups for groups in attributes if len(groups.parts) == 1]
    if both := [groups.name for groups in single if groups.name in columns]:
        raise InputError(f"{quoted(both)} cannot be both sensitive and legitimate.")
    most = min(MAX_STRATA, MAX_STRATUM_GROUPS // sum(len(groups.labels) for groups in single))
    parts = _cut(columns, bands, n_rows, most)
    codes, labels = np.zeros(len(parts[0].codes), dtype=np.intp), [""]
    for part in parts:
        codes, cells = pd.factorize(codes * part.slots + part.codes, sort=True)
        if len(cells) > most:
            raise LimitError(
                f"The legitimate columns {quoted(columns)} make more than {most:,} strata, which "
                "is the limit for these groups. Use fewer columns, or wider bands."
            )
        values = [*part.labels, "missing"]
        labels = [f"{labels[c // part.slots]}, {part.name} {values[c % part.slots]}" for c in cells]
    names = tuple(label.removeprefix(", ") for label in labels)
    note = " ".join(part.note for part in parts if part.note)
    return Groups("strata", names, codes.astype(np.int16), tuple(columns), note)


def _cut(
    columns: Mapping[str, pd.Series], bands: Mapping[str, Sequence[float]], n_rows: int, most: int
) -> list[Groups]:
    """Quantities are cut as finely as the rows allow: in a wide band, people are not alike."""
    fixed = {
        name: Groups.of(name, column, bands.get(name), n_rows)
        for name, column in columns.items()
        if name in bands or not is_quantity(column)
    }
    room = min(most / 2, len(next(iter(columns.values()))) / _ROWS_A_STRATUM)
    room /= math.prod(len(part.labels) for part in fixed.values())
    n_bands = int(np.clip(room ** (1 / max(len(columns) - len(fixed), 1)), 4, _MOST_BANDS))
    return [
        fixed.get(name) or Groups.of(name, column, None, n_rows, n_bands)
        for name, column in columns.items()
    ]
