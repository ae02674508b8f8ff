"""Runs the search for alternatives as a part of an audit."""

from typing import Any

import pandas as pd

from trustmo.auditing.runner import Section
from trustmo.models.model import Model
from trustmo.models.outcomes import Outcomes
from trustmo.parallel.workers import Workers
from trustmo.results.alternatives import AlternativesResult
from trustmo.results.findings import Finding
from trustmo.sections.fairness.run import FairnessPlan


def planned_search(
    given: tuple[Any, ...],
    model: Model,
    outcomes: Outcomes,
    rows: pd.DataFrame,
    fairness: FairnessPlan,
    seed: int,
) -> Section[AlternativesResult] | None:
    """Checks the training data and options now, and returns the long work for later."""
    if all(part is None for part in given):
        return None
    # Here, so that an audit with no search does not load pymoo.
    from trustmo.sections.alternatives.findings import (
        alternatives_finding,
        left_out_findings,
        not_searched,
    )
    from trustmo.sections.alternatives.plan import AlternativesPlan, NotSearched, Training
    from trustmo.sections.alternatives.search import search

    try:
        plan = AlternativesPlan.of(
            model,
            outcomes,
            rows,
            fairness.columns,
            Training(*given),
            fairness.bands,
            fairness.options.unknowns,
            seed,
        )
    except NotSearched as reason:
        findings = [not_searched(str(reason))]
        return lambda workers: (None, findings)

    def run(workers: Workers) -> tuple[AlternativesResult, list[Finding]]:
        result = search(plan, fairness.options.alpha, seed, workers)
        return result, [alternatives_finding(result), *left_out_findings(result.log)]

    return run
