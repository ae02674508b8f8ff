"""Runs the explanation part of an audit."""

from collections.abc import Sequence

from trustmo.core.groups import Groups
from trustmo.parallel.workers import Workers
from trustmo.results.explanations import ExplanationResult
from trustmo.results.findings import Finding
from trustmo.sections.explanations.comparison.plan import Plan
from trustmo.sections.explanations.findings import explanation_findings


def audit_explanations(
    plan: Plan, attributes: Sequence[Groups], workers: Workers
) -> tuple[ExplanationResult, list[Finding]]:
    # Here, so that an audit of fairness alone does not load pymoo.
    from trustmo.sections.explanations.comparison.compare import compare

    result = compare(plan, workers, attributes)
    return result, list(explanation_findings(result))
