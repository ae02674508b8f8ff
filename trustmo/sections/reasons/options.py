"""Whether an audit sums up reason codes."""

from dataclasses import dataclass
from typing import Literal

from trustmo.core.options import Flag, Options, option

Reference = Literal["all", "near_cutoff"]


@dataclass(frozen=True)
class ReasonSummaryOptions(Options):
    reason_codes: bool | Reference = option(
        False,
        Flag("With a model: sum up the reasons for declining.", type=bool),
        Flag("The same, against this reference group.", name="reasons-against", type=Reference),
    )
