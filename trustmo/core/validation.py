"""Checks of single arguments, with errors that say what is allowed and what came."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real

from trustmo.core.errors import InputError, InputTypeError, LimitError
from trustmo.core.text import folded, quoted


def unknown_name(kind: str, name: object, known: Iterable[object]) -> InputError:
    """Build the error for a name that does not exist, suggesting the nearest that does."""
    names = list(known)
    by_spelling = {folded(str(option)): option for option in names}
    nearest = get_close_matches(folded(str(name)), by_spelling, n=1)
    hint = f" Did you mean {by_spelling[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} The choices are {quoted(names, 20)}.")


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    options = list(choices)
    if value not in options:
        raise unknown_name(name, value, options)


def check_count(name: str, value: object, minimum: int = 1, limit: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputTypeError(f"{name} must be a whole number, but got {value!r}.")
    if int(value) < minimum:
        raise InputError(f"{name} must be at least {minimum}, but got {value}.")
    if limit is not None and int(value) > limit:
        raise LimitError(f"{name} is {value:,}, and the limit is {limit:,}.")
    return int(value)


def check_number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        raise InputTypeError(f"{name} must be a number, but got {value!r}.")
    return float(value)


def check_fraction(name: str, value: object) -> float:
    fraction = check_number(name, value)
    if not 0 < fraction < 1:
        raise InputError(f"{name} must lie between 0 and 1, but got {value}.")
    return fraction


def check_jobs(n_jobs: object) -> int | None:
    if n_jobs is None:
        return None
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of processes or -1 for all, but got {n_jobs!r}.")
    return int(n_jobs)


def check_positive(name: str, value: object) -> float:
    if (number := check_number(name, value)) <= 0:
        raise InputError(f"{name} must be above 0, but got {value}.")
    return number


def check_seconds(time_limit: object) -> float:
    return float("inf") if time_limit is None else check_positive("time_limit", time_limit)


def check_not_negative(name: str, value: object) -> float:
    if (number := check_number(name, value)) < 0:
        raise InputError(f"{name} must not be negative, but got {value}.")
    return number
