"""The errors that trustmo raises on purpose."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# A Unicode noncharacter, which no name or value holds.
_MARK = "\ufdd0"


def parameter(name: str) -> str:
    """A parameter's name for an error's message, marked so that a caller can show its own."""
    return f"{_MARK}{name}{_MARK}"


class TrustmoError(Exception):
    """Base class of every error that trustmo raises on purpose.

    Parameters
    ----------
    message : str
        What is wrong, and what to do about it.
    *details
        Further values for `args`, as for any exception.

    Examples
    --------
    >>> import trustmo as tm
    >>> try:
    ...     tm.load_audit("no-such-audit.json")
    ... except tm.TrustmoError as error:
    ...     print(type(error).__name__)
    InputError
    """

    def __init__(self, message: object = "", *details: object) -> None:
        # Prose and parameters' names, in turn.
        self._parts = str(message).split(_MARK)
        super().__init__("".join(self._parts), *details)

    def rename(self, names: Mapping[str, str]) -> None:
        """Show the parameters that the message mentions under other names, such as their flags.

        Parameters
        ----------
        names : dict
            From a parameter's name to the name to show. The message is changed in place.
        """
        parts = self._parts.copy()
        parts[1::2] = [names.get(name, name) for name in parts[1::2]]
        message = "".join(parts)
        if parts[:2] != self._parts[:2] and not parts[0]:
            message = message[0].upper() + message[1:]
        self.args = (message, *self.args[1:])


class InputError(TrustmoError, ValueError):
    """An argument, table or file holds a value that cannot be used.

    Examples
    --------
    >>> import trustmo as tm
    >>> tm.MOFAE(sum, [[1, 2]], time_limit=0)
    Traceback (most recent call last):
    trustmo.core.errors.InputError: time_limit must be above 0, but got 0.
    """


class InputTypeError(TrustmoError, TypeError):
    """An argument is of a kind that cannot be used.

    Examples
    --------
    >>> import trustmo as tm
    >>> tm.MOFAE(sum, [[1, 2]], time_limit="1h")
    Traceback (most recent call last):
    trustmo.core.errors.InputTypeError: time_limit must be a number, but got '1h'.
    """


class LimitError(InputError):
    """The input is past one of the documented size limits.

    Examples
    --------
    >>> import trustmo as tm
    >>> tm.MOFAE(lambda X: X[:, 0] / 2, [[1] * 501])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    trustmo.core.errors.LimitError: The model takes 501 features, and explanations are limited ...
    """


class ModelError(TrustmoError, ValueError):
    """The model is not fitted, failed on the data, or returned something unusable.

    Examples
    --------
    >>> import trustmo as tm
    >>> from sklearn.linear_model import Ridge
    >>> tm.MOFAE(Ridge(), [[1, 2]])
    Traceback (most recent call last):
    trustmo.core.errors.ModelError: The model is not fitted. Call its fit method first.
    """


def described(error: Exception) -> str:
    text = str(error) if isinstance(error, TrustmoError) else f"{type(error).__name__}: {error}"
    return text[:400]


@contextmanager
def file_errors(verb: str, path: object) -> Iterator[None]:
    """Turns the system's refusal to read or write a file into an InputError that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {verb} {path}: {error.strerror}.") from error
