"""Compares the explainers, as a part of an audit."""

from collections.abc import Sequence
from functools import partial

from trustmo.core.groups import Groups
from trustmo.parallel.workers import Workers
from trustmo.results.explanations import ExplanationResult
from trustmo.results.findings import Finding
from trustmo.sections.base import AuditData, Plan
from trustmo.sections.explanations.comparison.plan import Plan as ComparisonPlan
from trustmo.sections.explanations.findings import explanation_findings
from trustmo.sections.explanations.options import ExplanationOptions


def plan(data: AuditData, options: ExplanationOptions) -> Plan:
    if not options.wanted or data.model is None:
        return Plan(settings=options.settings)
    comparison = ComparisonPlan.of(options, data.model, data.table, data.seed)
    return Plan(partial(run, comparison, data.grouping.attributes), comparison.settings)


def run(
    comparison: ComparisonPlan, attributes: Sequence[Groups], workers: Workers
) -> tuple[ExplanationResult, list[Finding]]:
    # Here, so that an audit of fairness alone does not load pymoo.
    from trustmo.sections.explanations.comparison.compare import compare

    result = compare(comparison, workers, attributes)
    return result, list(explanation_findings(result))
