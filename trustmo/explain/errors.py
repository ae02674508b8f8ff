"""The ways in which an explainer can fail, kept apart from bugs in trustmo."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from trustmo.core.errors import TrustmoError


class NotApplicable(TrustmoError):
    """A method cannot explain this model. The message is the reason, in plain words."""


class ExplainerError(TrustmoError):
    """A user's explainer, or another library's, raised an exception."""


def last_called_package(error: Exception) -> str | None:
    """The package that trustmo had called when the error was raised; None if trustmo raised it."""
    innermost_first = _packages(error)[::-1]
    depth = innermost_first.index("trustmo")
    return innermost_first[depth - 1] if depth else None


def _packages(error: Exception) -> list[str]:
    """The package of each call that the error passed through, from the outermost in."""
    frames = traceback.walk_tb(error.__traceback__)
    return [str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in frames]


@contextmanager
def foreign_code(before: str = "", after: str = "") -> Iterator[None]:
    """Turn what the block's calls raise into an `ExplainerError`, with text before and after.

    An error from trustmo's own code, such as a `predict` that is called back, passes unchanged.
    """
    try:
        yield
    except Exception as error:
        # The first two frames are this function and the block itself.
        if isinstance(error, TrustmoError) or "trustmo" in _packages(error)[2:]:
            raise
        raise ExplainerError(f"{before}{type(error).__name__}: {error}{after}") from error
