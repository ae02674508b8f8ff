"""Whether an audit measures reliance."""

from dataclasses import dataclass
from typing import Any

from trustmo.core.errors import InputTypeError
from trustmo.core.options import Flag, Options, option
from trustmo.explain.selection import requested


@dataclass(frozen=True)
class RelianceOptions(Options):
    reliance: bool | None = option(
        None, Flag("With a model: always, or never, measure what it relies on.")
    )
    explainers: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.reliance, bool | None):
            raise InputTypeError(
                f"reliance must be True, False or None, but got {self.reliance!r:.60}."
            )

    @property
    def allows_calls(self) -> bool:
        """Those who ask for no explainers want few model calls."""
        return requested(self.explainers) != {} if self.reliance is None else self.reliance
