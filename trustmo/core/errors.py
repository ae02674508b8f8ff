"""The errors that trustmo raises on purpose."""


class TrustmoError(Exception):
    """Base class of every error that trustmo raises on purpose."""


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
