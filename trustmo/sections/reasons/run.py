"""Sums up reason codes as a part of an audit."""

from typing import Any

import pandas as pd

from trustmo.auditing.runner import Section
from trustmo.core.errors import InputError, parameter
from trustmo.explain.context import ExplanationContext
from trustmo.explain.reasons.run import ReasonOptions, find_reasons
from trustmo.models.model import Model
from trustmo.models.outcomes import Decisions, Outcomes
from trustmo.parallel.workers import Workers
from trustmo.results.findings import Finding
from trustmo.results.reasons import ReasonShare, ReasonSummary

_MOST_ROWS = 100


def planned_reasons(
    wanted: Any, model: Model, outcomes: Outcomes, table: pd.DataFrame, seed: int
) -> Section[ReasonSummary] | None:
    """Checks the request now, and returns the long work for later."""
    if not wanted:
        return None
    options = ReasonOptions("all" if wanted is True else wanted, stability_runs=2)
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

    return run
