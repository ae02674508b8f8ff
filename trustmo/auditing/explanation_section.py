"""Runs the explanation part of an audit."""

from collections.abc import Sequence

from trustmo.auditing.explanation_findings import explanation_findings
from trustmo.core.groups import Groups
from trustmo.core.work import Workers
from trustmo.explain.comparison.plan import Plan
from trustmo.results.explanations import ExplanationResult
from trustmo.results.findings import Finding


def audit_explanations(
    plan: Plan, attributes: Sequence[Groups], workers: Workers
) -> tuple[ExplanationResult, list[Finding]]:
    # Here, so that an audit of fairness alone does not load pymoo.
    from trustmo.explain.comparison.run import compare

    result = compare(plan, workers, attributes)
    return result, list(explanation_findings(result))
