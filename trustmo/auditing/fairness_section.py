"""Runs the fairness part of an audit."""

from collections.abc import Iterator, Sequence
from typing import Any

from trustmo.auditing.data_findings import data_findings
from trustmo.auditing.gap_findings import gap_findings
from trustmo.core.groups import Groups
from trustmo.core.outcomes import Decisions
from trustmo.fairness.assess import FairnessOptions, assess
from trustmo.results.fairness import FairnessResult
from trustmo.results.findings import Finding


def audit_fairness(
    decisions: Decisions, attributes: Sequence[Groups], options: FairnessOptions
) -> tuple[FairnessResult, list[Finding]]:
    result = assess(decisions, attributes, options)
    return result, [*gap_findings(result), *data_findings(result, decisions.note)]


def audited_values(decisions: Decisions, attributes: Sequence[Groups]) -> Iterator[Any]:
    """All that the fairness figures depend on, for the data hash."""
    yield from (decisions.classes.labels, decisions.true, decisions.weight)
    for groups in attributes:
        if len(groups.parts) == 1:
            yield from (groups.name, groups.labels, groups.codes)
