"""Counts the outcomes that are missing, and takes back the verdicts that they leave unproven."""

import math
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from trustmo.core.arrays import Bools, Floats
from trustmo.core.groups import Groups
from trustmo.core.labels import Label
from trustmo.fairness.missingness import Lack, MissingData, is_selective
from trustmo.measures.criteria import metrics_behind
from trustmo.results.fairness import FairnessResult
from trustmo.results.groups import Disparity, Measure, Summary, ThresholdGap
from trustmo.results.missing import NEGLIGIBLE, MissingOutcomes

D = TypeVar("D", bound=Disparity)
E = TypeVar("E", bound=Measure | Summary)

_BOUNDED = "the interval allows for any values of the missing outcomes"
_KNOWN_ONLY = "from the rows with a known outcome, which are not a fair sample"


def selective_groups(totals: Floats) -> Bools:
    """From `[measure, group, known or missing, decision]`."""
    if not totals[0, :, 1].any():
        return np.zeros(totals.shape[1], dtype=bool)
    return np.array(
        [is_selective((known + missing).tolist(), known.tolist()) for known, missing in totals[0]]
    )


def missing_outcomes(
    totals: Floats, groups: Groups | None, *, bounded: bool
) -> Iterator[MissingOutcomes]:
    """From the same totals, for each group that lacks some. No `groups` is everyone."""
    selective = selective_groups(totals)
    labels: tuple[Label | None, ...] = (None,) if groups is None else groups.labels
    for i, label in enumerate(labels):
        rows, weight = totals[0, i], totals[1, i]
        if rows[1].any():
            yield MissingOutcomes(
                attribute=groups and groups.name,
                group=label,
                n=int(rows.sum()),
                n_missing=int(rows[1].sum()),
                totals=weight.sum(axis=0).tolist(),
                missing=weight[1].tolist(),
                selective=selective[i],
                bounded=bounded,
            )


def allowing_for_missing(result: FairnessResult) -> FairnessResult:
    """The result, with what too much or selectively missing data does to each figure."""
    unknown = max(attribute.unknown_share for attribute in result.attributes)
    if not result.missing_outcomes and unknown <= result.max_missing:
        return result
    data, most = MissingData(result), result.max_missing
    update: dict[str, list[Any]] = {
        "comparisons": [_verdict(row, data, most) for row in result.comparisons],
        "stratified": [_verdict(row, data, most) for row in result.stratified],
        "overall_measures": [_measure(row, data) for row in result.overall_measures],
        "group_measures": [_measure(row, data) for row in result.group_measures],
        "summaries": [_marked(row, _lack_of(row, data)) for row in result.summaries],
        "threshold_gaps": [_at_threshold(row, data) for row in result.threshold_gaps],
    }
    return result.model_copy(update={name: tuple(rows) for name, rows in update.items()})


def _verdict(row: D, data: MissingData, max_missing: float) -> D:
    lack = data.behind([row.metric], row.attribute, [row.group, row.reference], row.label)
    status, cause = lack.allowed(row.status, max_missing)
    if cause is None:
        return row
    update = {"cause": cause, "note": lack.reason(cause, max_missing), "rows_needed": math.nan}
    return row.model_copy(update=update | ({} if row.status == "undefined" else {"status": status}))


def _measure(row: E, data: MissingData) -> E:
    attribute, group = getattr(row, "attribute", None), getattr(row, "group", None)
    return _marked(row, data.behind([row.metric], attribute, [group], row.label))


def _lack_of(row: Summary, data: MissingData) -> Lack:
    return data.behind(metrics_behind(row.metric), row.attribute, None, row.label)


def _marked(row: E, lack: Lack) -> E:
    if not (lack.selective and row.defined):
        return row
    note = "; ".join(filter(None, [row.note, _BOUNDED if lack.bounded else _KNOWN_ONLY]))
    return row.model_copy(update={"note": note})  # type: ignore[return-value]


def _at_threshold(row: ThresholdGap, data: MissingData) -> ThresholdGap:
    """Errors at a lower threshold are those of the very people whose outcomes were never seen."""
    lack = _lack_of(row, data)
    if not (lack.selective and lack.missing_outcomes > NEGLIGIBLE):
        return row
    unknown = dict.fromkeys(["value", "low", "high"], math.nan)
    return row.model_copy(update=unknown | {"note": "needs the outcomes of every decision"})
