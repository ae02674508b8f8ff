"""Sums up reason codes as a part of an audit."""

from trustmo.core.errors import InputError, parameter
from trustmo.explain.context import ExplanationContext
from trustmo.explain.reasons.run import ReasonOptions, find_reasons
from trustmo.models.outcomes import Decisions
from trustmo.parallel.workers import Workers
from trustmo.results.findings import Finding
from trustmo.results.reasons import ReasonShare, ReasonSummary
from trustmo.sections.base import AuditData, Plan
from trustmo.sections.reasons.options import ReasonSummaryOptions

_MOST_ROWS = 100


def plan(data: AuditData, given: ReasonSummaryOptions) -> Plan:
    model, table, outcomes, seed = data.model, data.table, data.outcomes, data.seed
    if not given.reason_codes or model is None or table is None:
        return Plan()
    reference = "all" if given.reason_codes is True else given.reason_codes
    options = ReasonOptions(reference, stability_runs=2)
    if not isinstance(outcomes, Decisions) or outcomes.classes.favorable is None:
        raise InputError(
            f"{parameter('reason_codes')} needs a classifier and its "
            f"{parameter('favorable_label')}."
        )
    favorable = outcomes.classes.favorable
    context = ExplanationContext.of(model, table, 1, outcomes.classes.labels[favorable], seed)
    declined = table.loc[outcomes.predicted != favorable, list(model.columns)]

    def run(workers: Workers) -> tuple[ReasonSummary, list[Finding]]:
        codes = find_reasons(
            context,
            context.sample(declined, _MOST_ROWS) if len(declined) else context.data.head(1),
            options,
            workers,
        )
        summary = ReasonSummary(
            reference=codes.reference,
            n_declined=len(declined),
            n_explained=len(codes.effects),
            n_without_reason=int(codes.table["rank"].isna().sum()),
            shares=[
                ReasonShare(feature=str(name), **row) for name, row in codes.summary.iterrows()
            ],
        )
        return summary, []

    return Plan(run)
