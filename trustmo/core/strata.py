"""Sorts rows into strata of people who are alike on some columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.bands import is_quantity
from trustmo.core.coding import as_quantities
from trustmo.core.errors import InputError, LimitError
from trustmo.core.groups import Groups
from trustmo.core.text import quoted
from trustmo.core.unknowns import Unknowns

MAX_STRATA = 1_000
MAX_STRATUM_GROUPS = 20_000


@dataclass(frozen=True)
class Strata:
    """`codes` give each row's place in `labels`, with every quantity in wide bands.

    People in a wide band are not alike, so `quantities` keeps the values of the columns whose
    bands the user did not choose, and `categories` codes the combinations of the other columns.
    """

    columns: tuple[str, ...]
    labels: tuple[str, ...]
    codes: Ints
    categories: Ints
    quantities: Mapping[str, Floats]
    note: str


def build_strata(
    columns: Mapping[str, pd.Series],
    bands: Mapping[str, Sequence[float]],
    attributes: Sequence[Groups],
    row_counts: Floats | None = None,
) -> Strata:
    """The combinations that occur. Missing is a value of its own, so no row is left out."""
    single = [groups for groups in attributes if len(groups.parts) == 1]
    if both := [groups.name for groups in single if groups.name in columns]:
        raise InputError(f"{quoted(both)} cannot be both sensitive and legitimate.")
    most = min(MAX_STRATA, MAX_STRATUM_GROUPS // sum(len(groups.labels) for groups in single))
    codes = categories = np.zeros(len(single[0].codes), dtype=np.intp)
    labels, quantities, notes = [""], {}, []
    for name, column in columns.items():
        # In a column such as "last decision", a value like "declined" is a real category.
        part = Groups.of(name, column, bands.get(name), row_counts, Unknowns(ordinary=False))
        codes, cells = pd.factorize(codes * part.slots + part.codes, sort=True)
        if len(cells) > most:
            raise LimitError(
                f"The legitimate columns {quoted(columns)} make more than {most:,} strata, which "
                "is the limit for these groups. Use fewer columns, or wider bands."
            )
        values = [*part.labels, "missing"]
        labels = [f"{labels[c // part.slots]}, {part.name} {values[c % part.slots]}" for c in cells]
        category = part.codes
        if name not in bands and is_quantity(column):
            quantities[name] = np.asarray(as_quantities(column))
            category = part.codes == len(part.labels)
        elif part.note:
            notes.append(part.note)
        categories = pd.factorize(categories * part.slots + category, sort=True)[0]
    names = tuple(label.removeprefix(", ") for label in labels)
    return Strata(
        tuple(columns), names, codes.astype(np.int16), categories, quantities, " ".join(notes)
    )
