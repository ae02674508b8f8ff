"""Puts a reason into words."""

import re
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import pandas as pd

from trustmo.core.errors import InputError, InputTypeError
from trustmo.core.validation import check_choice
from trustmo.explain.reasons.grouping import FeatureGroups, reason_names

Wording = Mapping[Hashable, str | Callable[[Any], str]]


def checked_wording(given: object, columns: list[Hashable], groups: FeatureGroups) -> Wording:
    given = {} if given is None else given
    if not isinstance(given, Mapping):
        raise InputTypeError(f"wording must be {{column: text}}, but got {given!r:.60}.")
    names = reason_names(columns, groups)
    for column, words in given.items():
        for name, members in groups.items():
            if column in members and column != name:
                raise InputError(f"{column!r} is a part of {name!r}, so give the wording of that.")
        check_choice("column in wording", column, names)
        if not callable(words) and not (isinstance(words, str) and words.strip()):
            raise InputError(f"The wording of {column!r} must be text or a function: {words!r:.60}")
    return dict(given)


def typical_values(reference: pd.DataFrame) -> dict[Hashable, Any]:
    """The mean of each column that holds a quantity, not a flag."""
    numbers = reference.infer_objects().select_dtypes("number")
    return {name: column.mean() for name, column in numbers.items() if column.nunique() > 2}


def worded(
    column: Hashable, value: Any, wording: Wording, typical: Mapping[Hashable, Any], reference: str
) -> str:
    missing, shown = _is_missing(value), _shown(value)
    if (own := wording.get(column)) is not None:
        return str(own(value)) if callable(own) else _filled(own, value, shown)
    name = str(column).replace("_", " ")
    name = name[:1].upper() + name[1:]
    if missing or column not in typical or value == typical[column]:
        return f"{name} is {shown}"
    side = "above" if value > typical[column] else "below"
    return f"{name} ({shown}) is {side} the average of {reference}"


def group_value(values: Mapping[Hashable, Any]) -> str:
    return ", ".join(f"{column} = {_shown(value)}" for column, value in values.items())


def worded_group(
    name: Hashable, values: Mapping[Hashable, Any], wording: Wording, reference: str
) -> str:
    """Several columns have no one side of the average, but their effect on the score has."""
    own, shown = wording.get(name), group_value(values)
    if own is None:
        return f"{name} ({shown}) scores below the average of {reference}"
    return str(own(values)) if callable(own) else _filled(own, shown, shown)


def _shown(value: object) -> str:
    if _is_missing(value):
        return "missing"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _is_missing(value: object) -> bool:
    return pd.api.types.is_scalar(value) and pd.isna(value)


def _filled(text: str, value: Any, shown: str) -> str:
    """Only {value} is filled in, with its format if it has one. Other braces stay text."""

    def one(found: re.Match[str]) -> str:
        try:
            return format(value, found[1]) if found[1] and not _is_missing(value) else shown
        except (TypeError, ValueError) as error:
            raise InputError(
                f"In the wording {text!r}, {found[0]} does not fit: {error}."
            ) from error

    return re.sub(r"\{value(?::([^{}]*))?\}", one, text)
