"""The errors that trustmo raises on purpose."""

from collections.abc import Mapping

# A Unicode noncharacter, which no name or value holds.
_MARK = "\ufdd0"


def parameter(name: str) -> str:
    """A parameter's name for an error's message, marked so that a caller can show its own."""
    return f"{_MARK}{name}{_MARK}"


class TrustmoError(Exception):
    """Base class of every error that trustmo raises on purpose."""

    def __init__(self, message: object = "", *details: object) -> None:
        # Prose and parameters' names, in turn.
        self._parts = str(message).split(_MARK)
        super().__init__("".join(self._parts), *details)

    def rename(self, names: Mapping[str, str]) -> None:
        """Show the parameters that the message mentions under other names, such as their flags."""
        parts = self._parts.copy()
        parts[1::2] = [names.get(name, name) for name in parts[1::2]]
        message = "".join(parts)
        if parts[:2] != self._parts[:2] and not parts[0]:
            message = message[0].upper() + message[1:]
        self.args = (message, *self.args[1:])


class InputError(TrustmoError, ValueError):
    """An argument, table or file holds a value that cannot be used."""


class InputTypeError(TrustmoError, TypeError):
    """An argument is of a kind that cannot be used."""


class LimitError(InputError):
    """The input is past one of the documented size limits."""


class ModelError(TrustmoError, ValueError):
    """The model is not fitted, failed on the data, or returned something unusable."""


def described(error: Exception) -> str:
    text = str(error) if isinstance(error, TrustmoError) else f"{type(error).__name__}: {error}"
    return text[:400]
