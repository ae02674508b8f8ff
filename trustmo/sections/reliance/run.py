"""Measures reliance as a part of an audit."""

from trustmo.core.errors import LimitError
from trustmo.explain.context import MAX_FEATURES
from trustmo.parallel.workers import Workers
from trustmo.results.findings import Finding
from trustmo.results.reliance import RelianceResult
from trustmo.sections.base import AuditData, Plan
from trustmo.sections.reliance.options import RelianceOptions


def plan(data: AuditData, options: RelianceOptions) -> Plan:
    model, settings = data.model, {"reliance": options.reliance}
    if options.reliance is False or model is None:
        return Plan(settings=settings)
    if len(model.columns) > MAX_FEATURES:
        if options.reliance:
            raise LimitError(
                f"The model takes {len(model.columns):,} features, and reliance is limited "
                f"to {MAX_FEATURES}."
            )
        return Plan()

    def run(workers: Workers) -> tuple[RelianceResult | None, list[Finding]]:
        from trustmo.sections.reliance.findings import reliance_findings
        from trustmo.sections.reliance.measuring import measure

        result = measure(data, model, options.allows_calls, workers)
        return result, [] if result is None else list(reliance_findings(result))

    return Plan(run, settings)
