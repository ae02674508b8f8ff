"""What gaps are held to, which groups they are measured from, and how much may be missing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from trustmo.core.errors import InputError, InputTypeError
from trustmo.core.groups import CROSS, Groups
from trustmo.core.labels import plain_label
from trustmo.core.unknowns import Unknowns
from trustmo.core.validation import check_choice, check_fraction, check_number, unknown_name
from trustmo.measures.metrics import Direction
from trustmo.results.fairness import Correction
from trustmo.results.missing import MAX_MISSING


@dataclass(frozen=True)
class FairnessOptions:
    limit: float = 0.8
    confidence: float = 0.95
    reference: Mapping[str, Any] = field(default_factory=dict)
    correction: Correction = "audit"
    unknown: Any = None
    max_missing: float = MAX_MISSING
    better: Direction | None = None

    def __post_init__(self) -> None:
        check_fraction("limit", self.limit)
        check_fraction("confidence", self.confidence)
        check_choice("correction", self.correction, get_args(Correction))
        check_choice("value of better", self.better, (None, *get_args(Direction)))
        if not 0 <= check_number("max_missing", self.max_missing) <= 1:
            raise InputError(f"max_missing must be from 0 to 1, but got {self.max_missing}.")
        if not isinstance(self.reference, Mapping):
            raise InputTypeError(
                "reference must map attributes to groups, such as {'sex': 'Male'}, "
                f"but got {self.reference!r}."
            )

    @property
    def alpha(self) -> float:
        return 1 - self.confidence

    @property
    def unknowns(self) -> Unknowns:
        """A value that is named as a reference is a group, however it is spelt."""
        return Unknowns.given(self.unknown, kept=list(self.reference.values()))

    def references(self, attributes: Sequence[Groups]) -> dict[str, int]:
        """The position of each named reference; an intersection follows its parts."""
        named = {str(name): plain_label(group) for name, group in self.reference.items()}
        for name in named:
            check_choice("attribute in reference", name, [groups.name for groups in attributes])
        positions = {}
        for groups in attributes:
            name = groups.name
            if name not in named and all(part in named for part in groups.parts):
                named[name] = CROSS.join(str(named[part]) for part in groups.parts)
            if name in named:
                if (position := groups.position(named[name])) is None:
                    raise unknown_name(f"reference group of {name}", named[name], groups.labels)
                # In the group's own spelling, so that 1 for True also finds the intersections.
                positions[name], named[name] = position, groups.labels[position]
        return positions
