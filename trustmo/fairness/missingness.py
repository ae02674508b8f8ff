"""The data that a figure had to do without, and which verdicts it can still bear."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from trustmo.core.labels import Label
from trustmo.core.text import percent
from trustmo.measures.metrics import METRICS
from trustmo.results.evidence import Status
from trustmo.results.fairness import FairnessResult
from trustmo.results.missing import NEGLIGIBLE, Cause, MissingOutcomes

# In a smaller group, a few missing outcomes would block every rule on all the rows.
_FEWEST_ROWS = 30

# Chance seldom gives such a margin between two decisions' missing shares, in any of the groups.
_STANDARD_ERRORS = 3

_ONE_DECISION = ({"tp", "fp"}, {"tn", "fn"})


@dataclass(frozen=True)
class Lack:
    """What one figure lacks: a share of the groups, and the worst group's share of outcomes."""

    unknown_groups: float = 0.0
    missing_outcomes: float = 0.0
    whose: str = ""
    selective: bool = False
    bounded: bool = False

    def allowed(self, status: Status, max_missing: float) -> tuple[Status, Cause | None]:
        """The verdict that is left once the missing data is allowed for, and what took it away.

        Data that is missing at random can still show a gap, so such a failure stands.
        """
        selective = self.selective and self.missing_outcomes > NEGLIGIBLE
        if status == "fail" and (self.bounded or not selective):
            return status, None
        too_many = self.missing_outcomes > max_missing
        if selective and (status != "pass" or too_many or not self.bounded):
            return "inconclusive", "selective_outcomes"
        if too_many:
            return "inconclusive", "missing_outcomes"
        if self.unknown_groups > max_missing and status != "undefined":
            return "inconclusive", "unknown_groups"
        return status, None

    def reason(self, cause: Cause, max_missing: float) -> str:
        """The cause in words."""
        outcomes = f"the outcome is missing for {percent(self.missing_outcomes, 0)} of {self.whose}"
        if cause == "selective_outcomes":
            return f"{outcomes}, and whether it is known depends on the decision"
        groups = f"the group is unknown for {percent(self.unknown_groups, 0)} of the rows"
        lacking = groups if cause == "unknown_groups" else outcomes
        return f"{lacking}, and max_missing allows {percent(max_missing, 0)}"


class MissingData:
    """Finds what any figure of an audit lacks."""

    def __init__(self, result: FairnessResult) -> None:
        self.unknown_shares = {each.name: each.unknown_share for each in result.attributes}
        self.classes, self.pos_label = result.classes, result.pos_label
        self.by_attribute: dict[str | None, dict[Label | None, MissingOutcomes]] = {}
        for row in result.missing_outcomes:
            self.by_attribute.setdefault(row.attribute, {})[row.group] = row
        self.large_groups = [
            row
            for attribute in result.attributes
            for row in self.by_attribute.get(attribute.name, {}).values()
            if len(attribute.parts) == 1 and row.n >= _FEWEST_ROWS
        ]

    def behind(
        self,
        metrics: Iterable[str],
        attribute: str | None = None,
        groups: Iterable[Label | None] | None = None,
        label: Label | None = None,
    ) -> Lack:
        """For a figure on these metrics, over some groups of an attribute or all of them.

        A figure on all the rows cannot speak for a group that it has hardly seen.
        """
        own = self.by_attribute.get(attribute, {})
        rows = list(own.values()) if groups is None else [own[g] for g in groups if g in own]
        needing = [name for name in metrics if METRICS[name].needs_outcomes]
        shares = [
            (row.share(self._decisions(name, label)), row)
            for name in needing
            for row in (rows if attribute is not None else [*rows, *self.large_groups])
        ]
        unknown = 0.0 if attribute is None else self.unknown_shares[attribute]
        if not shares:
            return Lack(unknown)
        share, worst = max(shares, key=lambda pair: pair[0])
        biased = [name for name in needing if spans_decisions(name)]
        return Lack(
            unknown,
            share,
            "the rows" if worst.attribute is None else f"{worst.attribute} {worst.group}",
            selective=bool(biased) and any(row.selective for row in rows),
            bounded=worst.bounded and all(METRICS[name].above for name in biased),
        )

    def _decisions(self, metric: str, label: Label | None) -> list[int] | None:
        """The predicted classes whose rows a metric is measured on, unless that is all of them."""
        below = set(METRICS[metric].below)
        if below not in _ONE_DECISION:
            return None
        positive = self.classes.index(self.pos_label if label is None else label)
        return [k for k in range(len(self.classes)) if (k == positive) == ("tp" in below)]


def spans_decisions(metric: str) -> bool:
    """Whether a metric mixes rows of different decisions, and so is biased by selective outcomes.

    Precision is measured among one decision, and calibration among one score, so they are not.
    """
    among_one = set(METRICS[metric].below) in _ONE_DECISION
    return METRICS[metric].needs_outcomes and not (
        among_one or metric == "outcome_rate_at_equal_score"
    )


def is_selective(totals: Sequence[float], known: Sequence[float]) -> bool:
    """Whether one decision's outcomes are known less often than the others', beyond chance."""
    for total, seen in zip(totals, known, strict=True):
        rest, rest_seen = sum(totals) - total, sum(known) - seen
        if total and rest and seen / total < rest_seen / rest:
            share = sum(known) / sum(totals)
            error = math.sqrt(share * (1 - share) * (1 / total + 1 / rest))
            if rest_seen / rest - seen / total > _STANDARD_ERRORS * error:
                return True
    return False
