"""Finds the figures of an audit that a rule is about."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from trustmo.core.groups import CROSS
from trustmo.core.text import folded, quoted
from trustmo.policy.catalogue import CATALOGUE, Entry
from trustmo.policy.rules import Rule
from trustmo.results.audit import AuditRecord
from trustmo.results.criteria import PAIRWISE
from trustmo.results.explanations import ExplanationResult
from trustmo.results.fairness import Disparity, FairnessResult, Summary
from trustmo.results.methods import method_title
from trustmo.results.metrics import METRICS
from trustmo.results.record import Estimate, subject_of


@dataclass(frozen=True)
class Figure:
    """`significant` are the gaps behind it that differ significantly from none.

    An `incomplete` figure leaves out some groups or rows, so it can fail but not pass. `missing`
    is the larger share of rows whose group, or outcome, it needed and did not have.
    """

    subject: str
    estimate: Estimate
    significant: Sequence[float] = ()
    incomplete: bool = False
    remark: str = ""
    missing: float = 0.0


class Missing(Exception):
    """The audit has no such figure. The message says why."""


def figures(rule: Rule, record: AuditRecord) -> list[Figure]:
    entry = CATALOGUE[rule.metric]
    if entry.kind == "explanation":
        return [_of_explanations(rule, record.explanations)]
    if record.fairness is None:
        raise Missing("the audit has no fairness part")
    finder = {"measure": _measures, "summary": _summaries, "comparison": _comparisons}.get(
        entry.kind, _similarities
    )
    if found := list(finder(rule, entry, record.fairness)):
        return found
    task = "a classifier" if record.fairness.classes else "a regression"
    raise Missing(f"this audit, of {task}, did not measure {rule.metric}")


def _spelling(value: object) -> list[str]:
    """An intersection may be typed with x or *, and in any order."""
    text = folded(str(value)).replace(" x ", CROSS).replace(" * ", CROSS)
    return sorted(text.split(CROSS))


def _chosen(rule: Rule, rows: Iterable[Any]) -> list[Any]:
    kept = list(rows)
    for key in ("attribute", "group", "label"):
        if (wanted := getattr(rule, key)) is not None and kept:
            known = dict.fromkeys(getattr(row, key) for row in kept)
            matches = [name for name in known if _spelling(name) == _spelling(wanted)]
            if not matches:
                others = quoted(name for name in known if name is not None)
                raise Missing(
                    f"the audit has this figure for no {key} {wanted!r}"
                    + f", only for {others}" * bool(others)
                )
            kept = [row for row in kept if getattr(row, key) in matches]
    return kept


def _measures(rule: Rule, entry: Entry, fairness: FairnessResult) -> Iterator[Figure]:
    rows = fairness.overall_measures if rule.attribute is None else fairness.group_measures
    unknown = {subject_of(count) for count in fairness.group_counts if count.unknown}
    for row in _chosen(rule, (row for row in rows if row.metric == rule.metric)):
        if (
            rule.group is not None
            or subject_of(row.model_copy(update={"label": None})) not in unknown
        ):
            yield _figure(fairness, row, [rule.metric], row)


def _similarities(rule: Rule, entry: Entry, fairness: FairnessResult) -> Iterator[Figure]:
    rows = [row for row in fairness.similarities if row.metric == rule.metric]
    if rule.group is None and (whole := [row for row in _chosen(rule, rows) if row.group is None]):
        rows = whole
    return (Figure(subject_of(row), row) for row in _chosen(rule, rows))


def _summaries(rule: Rule, entry: Entry, fairness: FairnessResult) -> Iterator[Figure]:
    named = {attribute.name for attribute in fairness.attributes if attribute.reference_named}
    for row in _chosen(rule, (row for row in fairness.summaries if row.metric == rule.metric)):
        behind = [
            gap
            for gap in fairness.comparisons
            if (gap.attribute, gap.label) == (row.attribute, row.label)
            and gap.metric in entry.metrics
        ]
        significant = [
            _size(gap, entry).value for gap in behind if gap.p_value < 1 - fairness.confidence
        ]
        # The widest pair need not involve a named reference, so there the interval is the test.
        if (not behind or row.attribute in named) and _excludes_no_gap(row, entry):
            significant.append(row.value)
        figure = _figure(fairness, row, entry.metrics or _rates_of(rule.metric), row)
        yield replace(figure, significant=significant, incomplete=bool(row.note))


def _rates_of(summary: str) -> list[str]:
    """What a pairwise measure is made of. An entropy rests on the errors."""
    terms = next((m.terms for m in PAIRWISE if m.name == summary), (("error_rate",),))
    return [rate for term in terms for rate in term]


def _figure(
    fairness: FairnessResult, row: Any, metrics: Iterable[str], estimate: Estimate
) -> Figure:
    """With the rows that it had to do without."""
    attribute = getattr(row, "attribute", None)
    unknown = {
        "group": sum(c.n for c in fairness.group_counts if c.unknown and c.attribute == attribute),
        "outcome": (fairness.n_rows - fairness.n_labelled)
        * any(METRICS[name].needs_outcomes for name in metrics),
    }
    remarks = (
        f"the {what} is unknown in {count:,} of {fairness.n_rows:,} rows"
        for what, count in unknown.items()
        if count and estimate.defined
    )
    share = max(unknown.values()) / fairness.n_rows
    return Figure(subject_of(row), estimate, remark="; ".join(remarks), missing=share)


def _excludes_no_gap(row: Summary, entry: Entry) -> bool:
    return row.high < 1 if entry.form == "ratio" else entry.form is not None and row.low > 0


def _comparisons(rule: Rule, entry: Entry, fairness: FairnessResult) -> Iterator[Figure]:
    rows = [
        row for row in (*fairness.comparisons, *fairness.stratified) if row.metric in entry.metrics
    ]
    if rule.group is not None:
        rows += _of_references(rows, entry)
    for row in _chosen(rule, rows):
        size, stratum = _size(row, entry), getattr(row, "stratum", None)
        significant = [size.value] * (row.p_value < 1 - fairness.confidence)
        # As in the audit, one stratum can fail a rule, but most are too small to pass it.
        if stratum is not None and not any(map(rule.too_wide, significant)):
            continue
        figure = _figure(fairness, row, entry.metrics, size)
        against = "" if row.reference is None else f" against {row.reference}"
        yield replace(
            figure,
            subject=figure.subject + against + ("" if stratum is None else f", where {stratum}"),
            significant=significant,
            incomplete=bool(size.note),
        )


def _of_references(rows: Sequence[Disparity], entry: Entry) -> list[Disparity]:
    """A reference has no comparison of its own, so it takes that of the group nearest to it."""
    whole = [row for row in rows if getattr(row, "stratum", None) is None]
    compared = {(row.attribute, row.label, row.group) for row in whole}
    widest_first = sorted(
        (row for row in whole if _size(row, entry).defined), key=lambda row: -abs(row.difference)
    )
    nearest = {(row.attribute, row.label, row.reference): row for row in widest_first}
    return [
        row.model_copy(update={"group": row.reference, "reference": row.group})
        for key, row in nearest.items()
        if key not in compared
    ]


def _size(row: Disparity, entry: Entry) -> Estimate:
    """A gap without its direction: a difference's size, or the smaller value over the larger."""
    if entry.form == "difference":
        low, high = row.difference_low, row.difference_high
        ends = max(low, -high, 0), max(high, -low)
        value = abs(row.difference)
    else:
        value, *both = (_folded(ratio) for ratio in (row.ratio, row.ratio_low, row.ratio_high))
        ends = min(both), 1 if row.ratio_low <= 1 <= row.ratio_high else max(both)
    if math.isnan(value):
        return Estimate(note=row.note)
    partial = row.note.startswith("leaves out")
    return Estimate(value=value, low=ends[0], high=ends[1], note=row.note * partial)


def _folded(ratio: float) -> float:
    return 1 / ratio if ratio > 1 else ratio


def _of_explanations(rule: Rule, result: ExplanationResult | None) -> Figure:
    if result is None:
        raise Missing("the audit scored no explanations")
    wanted = rule.method or result.recommendation.method
    real = [
        score
        for score in result.method_scores
        if score.means["faithfulness"].defined and score.method != "random"
    ]
    if wanted is None and real:
        wanted = max(real, key=lambda score: score.means["faithfulness"].value).method
    for score in result.method_scores:
        if folded(score.method) == folded(wanted or ""):
            mean = score.means[rule.metric]
            return Figure(method_title(score.method), mean, incomplete=bool(mean.note))
    scored = quoted(score.method for score in result.method_scores)
    raise Missing(f"the audit did not score {wanted or 'any method'!r}, only {scored}")
