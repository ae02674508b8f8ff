"""What gaps are held to, and which groups they are measured from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from trustmo.core.errors import InputTypeError
from trustmo.core.groups import CROSS, Groups
from trustmo.core.labels import plain_label
from trustmo.core.validation import check_choice, check_fraction


@dataclass(frozen=True)
class FairnessOptions:
    limit: float = 0.8
    confidence: float = 0.95
    reference: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_fraction("limit", self.limit)
        check_fraction("confidence", self.confidence)
        if not isinstance(self.reference, Mapping):
            raise InputTypeError(
                "reference must map attributes to groups, such as {'sex': 'Male'}, "
                f"but got {self.reference!r}."
            )

    @property
    def alpha(self) -> float:
        return 1 - self.confidence

    def references(self, attributes: Sequence[Groups]) -> dict[str, int]:
        """The position of each named reference; an intersection follows its parts."""
        named = {str(name): plain_label(group) for name, group in self.reference.items()}
        for name in named:
            check_choice("attribute in reference", name, [groups.name for groups in attributes])
        positions = {}
        for groups in attributes:
            if groups.name not in named and all(part in named for part in groups.parts):
                named[groups.name] = CROSS.join(str(named[part]) for part in groups.parts)
            if groups.name in named:
                check_choice(f"reference group of {groups.name}", named[groups.name], groups.labels)
                positions[groups.name] = groups.labels.index(named[groups.name])
                # In the group's own spelling, so that 1 for True also finds the intersections.
                named[groups.name] = groups.labels[positions[groups.name]]
        return positions
