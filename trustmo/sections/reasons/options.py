"""Whether an audit sums up reason codes."""

from dataclasses import dataclass
from typing import Annotated

from trustmo.core.errors import InputError, parameter
from trustmo.core.options import WITH_COMMAS, Flag, Options, option
from trustmo.explain.reasons.effects import Reference
from trustmo.explain.reasons.grouping import FeatureGroups


@dataclass(frozen=True)
class ReasonSummaryOptions(Options):
    reason_codes: bool | Reference = option(
        False,
        Flag("With a model: sum up the reasons for declining.", type=bool),
        Flag("The same, against this reference group.", name="reasons-against", type=Reference),
    )
    feature_groups: FeatureGroups | None = option(
        None,
        Flag("Columns that count as one reason; repeat for more.", "NAME=COL,COL", "feature-group"),
        type=dict[str, Annotated[list[str], WITH_COMMAS]] | None,
    )

    def __post_init__(self) -> None:
        if self.feature_groups and not self.reason_codes:
            raise InputError(
                f"{parameter('feature_groups')} groups reasons, so it needs "
                f"{parameter('reason_codes')}."
            )
