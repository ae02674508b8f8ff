"""Finds the columns of a table that are a sensitive attribute, under any name or coding."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Ints
from trustmo.core.groups import Groups

# In fewer rows than this for each group, a column can be constant within groups by chance.
_ROWS_A_GROUP = 5


def protected_columns(table: pd.DataFrame, sensitive: Mapping[str, pd.Series]) -> Bools:
    """Those with an attribute's name or values, or that its groups fix, as a one-hot column is.

    A model may be given such a column and ignore it. Members that saw it would decide by it.
    """
    found = np.array([str(name) in sensitive for name in table.columns])
    columns = [_codes(column) for _, column in table.items()]
    for name, values in sensitive.items():
        groups, own = Groups.of(name, values), _codes(values)
        known = groups.codes < len(groups.labels)
        enough = known.sum() >= _ROWS_A_GROUP * len(groups.labels)
        for j, codes in enumerate(columns):
            copy = own.max() < len(own) - 1 and np.array_equal(codes, own)
            found[j] |= copy or (enough and _fixed_by(groups.codes[known], codes[known]))
    return found


def _codes(column: pd.Series) -> Ints:
    return pd.factorize(column.astype(str) if column.dtype == object else column)[0]


def _fixed_by(groups: Ints, codes: Ints) -> bool:
    of_group = np.zeros(groups.max() + 1, dtype=codes.dtype)
    of_group[groups] = codes
    return bool(np.ptp(codes)) and np.array_equal(of_group[groups], codes)
