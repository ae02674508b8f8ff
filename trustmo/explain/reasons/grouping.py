"""Columns that stand together as one reason."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError, InputTypeError, parameter
from trustmo.core.validation import unknown_name

FeatureGroups = Mapping[str, Sequence[Hashable]]


def checked_groups(given: object, columns: Sequence[Hashable]) -> FeatureGroups:
    """Each group's columns under the model's own names."""
    option = parameter("feature_groups")
    given = {} if given is None else given
    if not isinstance(given, Mapping):
        raise InputTypeError(f"{option} must map names to lists of columns, but got {given!r:.60}.")
    # A config file spells every name as text.
    known = {str(column): column for column in columns} | {column: column for column in columns}
    groups: dict[str, list[Hashable]] = {}
    owners: dict[Hashable, str] = {}
    for name, listed in given.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A name in {option} must be text, but got {name!r:.60}.")
        if isinstance(listed, str | Mapping) or not isinstance(listed, Iterable):
            raise InputTypeError(
                f"In {option}, {name!r} must be a list of columns, but got {listed!r:.60}."
            )
        # A set has no order of its own, and one seed must give one result.
        for member in sorted(listed, key=str) if isinstance(listed, Set) else listed:
            if not isinstance(member, Hashable) or member not in known:
                raise unknown_name(f"column of the model in {name!r}:", member, columns)
            if (column := known[member]) in owners:
                where = f"twice in {name!r}"
                if owners[column] != name:
                    where = f"in both {owners[column]!r} and {name!r}"
                raise InputError(f"In {option}, the column {column!r} is {where}.")
            owners[column] = name
            groups.setdefault(name, []).append(column)
        if name not in groups:
            raise InputError(f"In {option}, {name!r} has no columns.")
        if name in known and known[name] not in groups[name]:
            raise InputError(
                f"In {option}, {name!r} is also the name of a column that is not in that group. "
                "Give the group another name."
            )
    return groups


def reason_names(columns: Iterable[Hashable], groups: FeatureGroups) -> dict[Hashable, list[int]]:
    """Each possible reason with its columns' positions. A group stands where its first column is."""
    owners = {column: name for name, members in groups.items() for column in members}
    found: dict[Hashable, list[int]] = {}
    for position, column in enumerate(columns):
        found.setdefault(owners.get(column, column), []).append(position)
    return found


def summed(effects: Floats, columns: pd.Index, groups: FeatureGroups) -> tuple[Floats, pd.Index]:
    """A least-squares attribution's sum over some columns predicts the effect of them all."""
    if not groups:
        return effects, columns
    reasons = reason_names(columns, groups)
    sums = np.stack([effects[..., own].sum(axis=-1) for own in reasons.values()], axis=-1)
    return sums, pd.Index(list(reasons), tupleize_cols=False)
