"""From outcomes and groups to the fairness result."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trustmo.core.arrays import Ints
from trustmo.core.errors import InputError, parameter
from trustmo.core.groups import Groups
from trustmo.core.labels import Classes
from trustmo.core.outcomes import Amounts, Decisions, Outcomes
from trustmo.fairness.amounts import above_median, amount_series
from trustmo.fairness.counts import Counts, tally
from trustmo.fairness.disparities import Standard
from trustmo.fairness.entropy import entropies
from trustmo.fairness.options import FairnessOptions
from trustmo.fairness.performance import class_recalls
from trustmo.fairness.samples import Rates
from trustmo.fairness.scores import Scores
from trustmo.fairness.series import Series, counted_series
from trustmo.fairness.stratified import Stratified
from trustmo.fairness.tables import AttributeTables, group_counts, overall_measures
from trustmo.results.criteria import FOR_AMOUNTS, FOR_CLASSES
from trustmo.results.fairness import Attribute, FairnessResult, StratumDisparity


def assess(
    outcomes: Outcomes,
    attributes: Sequence[Groups],
    options: FairnessOptions,
    strata: Groups | None = None,
) -> FairnessResult:
    """`strata` group the rows that are alike on the legitimate columns."""
    n_rows, n_labelled = len(outcomes.predicted), int(np.count_nonzero(outcomes.known))
    if isinstance(outcomes, Decisions) and outcomes.merged is not None:
        n_rows, n_labelled = (
            int(outcomes.merged[0].sum()),
            int(outcomes.merged[0, outcomes.known].sum()),
        )
    standard = Standard(options.limit, options.alpha, n_rows)
    references = options.references(attributes)
    single = [groups for groups in attributes if len(groups.parts) == 1]
    conditional = (
        [] if strata is None else _conditional(outcomes, single, strata, references, standard)
    )
    if isinstance(outcomes, Decisions):
        tables, overall, parts = _of_decisions(outcomes, attributes, references, standard)
    else:
        tables, overall, parts = _of_amounts(outcomes, attributes, options.alpha)
    criteria = FOR_CLASSES if isinstance(outcomes, Decisions) else FOR_AMOUNTS
    summaries = [row for table in tables for row in table.summaries(criteria, options.alpha)]
    return FairnessResult(
        limit=options.limit,
        confidence=options.confidence,
        n_rows=n_rows,
        n_labelled=n_labelled,
        weighted=outcomes.weight is not None,
        attributes=[
            Attribute(name=g.name, parts=g.parts, reference_named=g.name in references, note=g.note)
            for g in attributes
        ],
        legitimate=() if strata is None else strata.parts,
        overall_measures=overall_measures(overall, n_rows, n_labelled),
        group_measures=[row for table in tables for row in table.measures()],
        comparisons=[
            row for t in tables for row in t.comparisons(standard, references.get(t.groups.name))
        ],
        summaries=[*summaries, *parts.pop("summaries", ())],
        stratified=[*conditional, *parts.pop("stratified", ())],
        **parts,
    )


# Each attribute's tables, the overall series, and further fields of the result.
_Measured = tuple[list[AttributeTables], list[Series], dict[str, Any]]


def _of_decisions(
    decisions: Decisions,
    attributes: Sequence[Groups],
    references: dict[str, int],
    standard: Standard,
) -> _Measured:
    classes, alpha = decisions.classes, standard.alpha
    scores = None if decisions.score is None else Scores(decisions, decisions.score)

    def series(counts: Counts, codes: Ints) -> list[Series]:
        scored = [] if scores is None else scores.series(codes, len(counts.rows), alpha)
        return [*counted_series(counts, classes, alpha), *scored]

    parts: dict[str, Any] = {
        name: []
        for name in (
            "group_counts",
            "summaries",
            "stratified",
            "calibration_bins",
            "threshold_gaps",
        )
    }
    tables = []
    for groups in attributes:
        counts = Counts.of(decisions, groups.codes, groups.slots)
        tables.append(
            AttributeTables(
                groups, series(counts, groups.codes), counts.rows, counts.labelled, classes
            )
        )
        matrix = (
            None if classes.positive is None else counts.cells(classes.positive, classes.positive)
        )
        parts["group_counts"] += group_counts(
            groups, counts.rows, matrix if counts.labelled.any() else None
        )
        if classes.favorable is not None:
            parts["summaries"] += entropies(
                groups.name, counts.cells(classes.favorable, classes.favorable), alpha
            )
        if scores is not None and len(groups.parts) == 1:
            stepped = scores.stepped(groups)
            parts["threshold_gaps"] += scores.threshold_gaps(groups, stepped, alpha)
            parts["calibration_bins"] += scores.calibration(groups, alpha)
            if scores.known.any():
                rates = Rates.of(stepped[..., 1], stepped[..., :2].sum(axis=-1))
                by_score = Stratified(
                    "outcome_rate_at_equal_score",
                    groups,
                    rates,
                    not scores.wanted,
                    references.get(groups.name),
                )
                parts["stratified"] += by_score.pooled(standard)
    everyone = counts.pooled()
    parts |= _named(classes) | {"class_recalls": class_recalls(everyone, classes.labels, alpha)}
    return tables, series(everyone, np.zeros(len(decisions.true), dtype=np.int8)), parts


def _named(classes: Classes) -> dict[str, Any]:
    return {
        "classes": classes.labels,
        "pos_label": None if classes.positive is None else classes.labels[classes.positive],
        "favorable_label": None if classes.favorable is None else classes.labels[classes.favorable],
        "labels_assumed": classes.assumed,
    }


def _of_amounts(amounts: Amounts, attributes: Sequence[Groups], alpha: float) -> _Measured:
    high, tables = above_median(amounts.predicted, amounts.weight), []
    for groups in attributes:
        rows, labelled = (
            np.bincount(c, minlength=groups.slots)
            for c in (groups.codes, groups.codes[amounts.known])
        )
        series = list(amount_series(amounts, high, groups.codes, groups.slots, alpha))
        tables.append(AttributeTables(groups, series, rows, labelled))
    overall = list(amount_series(amounts, high, np.zeros(len(high), dtype=np.int8), 1, alpha))
    return (
        tables,
        overall,
        {"group_counts": [row for t in tables for row in group_counts(t.groups, t.rows)]},
    )


def _conditional(
    outcomes: Outcomes,
    attributes: Sequence[Groups],
    strata: Groups,
    references: dict[str, int],
    standard: Standard,
) -> Iterator[StratumDisparity]:
    if isinstance(outcomes, Amounts):
        selected = above_median(outcomes.predicted, outcomes.weight)
    elif outcomes.classes.favorable is None:
        raise InputError(
            "Conditional parity needs the outcome that people want: "
            f"{parameter('favorable_label')}."
        )
    else:
        selected = outcomes.predicted == outcomes.classes.favorable
    for groups in attributes:
        shape = (groups.slots, len(strata.labels), 2)
        totals = tally(
            (groups.codes, strata.codes, selected),
            shape,
            getattr(outcomes, "tallied", outcomes.weight),
        )[:, :-1]
        rates = Rates.of(totals[..., 1], totals.sum(axis=-1))
        alike = Stratified(
            "conditional_selection_rate", groups, rates, True, references.get(groups.name)
        )
        yield from alike.pooled(standard)
        yield from alike.within(list(map(str, strata.labels)), standard)
