"""Works out, from the figures of an older saved audit, the fields that it did not have."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

from trustmo.core.labels import Label
from trustmo.fairness.missing import is_selective
from trustmo.results.alternatives import AlternativesResult
from trustmo.results.fairness import FairnessResult
from trustmo.results.groups import Measure, StratumDisparity
from trustmo.results.missing import MissingOutcomes
from trustmo.results.record import owner_of
from trustmo.sections.registry import AuditRecord

_Measures = Mapping[tuple[str, Label | None], Measure]


def from_version_1(record: AuditRecord) -> AuditRecord:
    """No verdict changes, but a policy that is checked now sees what data was missing."""
    if (fairness := record.fairness) is None:
        return record
    unknown = {count.attribute: count.n for count in fairness.group_counts if count.unknown}
    attributes = tuple(
        each.model_copy(update={"unknown_share": unknown.get(each.name, 0) / fairness.n_rows})
        for each in fairness.attributes
    )
    stratified = tuple(
        row.model_copy(update={"unmatched": _unmatched(row)}) for row in fairness.stratified
    )
    update = {
        "attributes": attributes,
        "stratified": stratified,
        "missing_outcomes": tuple(_missing_outcomes(fairness)),
    }
    alternatives = record.alternatives
    if alternatives and fairness.pos_label != fairness.favorable_label:
        alternatives = _selecting_the_other_class(alternatives)
    parts = {"fairness": fairness.model_copy(update=update), "alternatives": alternatives}
    return record.model_copy(update=parts)


def _selecting_the_other_class(result: AlternativesResult) -> AlternativesResult:
    """Version 1 stored the share that was predicted positive as the selection rate."""
    k, content = result.measures.index(("selection_rate", None)), result.model_dump()
    for name in ("front", "retrained"):
        content[name] = [(*point[:k], 1 - point[k], *point[k + 1 :]) for point in content[name]]
    content["audited"] = (*result.audited[:k], 1 - result.audited[k], *result.audited[k + 1 :])
    for alternative in content["alternatives"]:
        row, moved = alternative["changes"][k], alternative["changes"][k]["change"]
        row.update(before=1 - row["before"], after=1 - row["after"])
        moved.update(value=-moved["value"], low=-moved["high"], high=-moved["low"])
    return AlternativesResult.model_validate(content)


def _unmatched(row: StratumDisparity) -> bool:
    """A pooled ratio had a note only if it left out rows or, rarely, lay at the very limit."""
    return row.stratum is None and not math.isnan(row.ratio) and bool(row.note)


def _missing_outcomes(fairness: FairnessResult) -> Iterator[MissingOutcomes]:
    if fairness.n_labelled in (0, fairness.n_rows):
        return
    measures: dict[tuple[str | None, Label | None], dict] = defaultdict(dict)
    for row in (*fairness.overall_measures, *fairness.group_measures):
        measures[owner_of(row)][row.metric, row.label] = row
    known_groups = [(c.attribute, c.group) for c in fairness.group_counts if not c.unknown]
    for attribute, group in [(None, None), *known_groups]:
        totals, known = _by_decision(fairness, measures[attribute, group])
        if (n_missing := sum(totals) - sum(known)) > 0:
            yield MissingOutcomes(
                attribute=attribute,
                group=group,
                n=sum(totals),
                n_missing=n_missing,
                totals=totals,
                missing=[total - seen for total, seen in zip(totals, known, strict=True)],
                selective=is_selective(totals, known),
                bounded=False,
            )


def _by_decision(fairness: FairnessResult, measures: _Measures) -> tuple[list[int], list[int]]:
    """The rows with each predicted class, and those of them whose outcome is known."""
    if not fairness.classes:
        return [measures["mean_prediction", None].n], [measures["mean_absolute_error", None].n]
    if len(fairness.classes) > 2:
        rates = [measures["selection_rate", label] for label in fairness.classes]
        n, shares = rates[0].n, [rate.value for rate in rates]
        known = [measures["precision", label].n for label in fairness.classes]
    else:
        rate = measures["selection_rate", None]
        n, shares, known = rate.n, [], []
        for label in fairness.classes:
            shares.append(rate.value if label == fairness.favorable_label else 1 - rate.value)
            metric = "precision" if label == fairness.pos_label else "negative_predictive_value"
            known.append(measures[metric, None].n)
    if n == sum(known) or math.isnan(shares[0]):
        return known, known
    # A weighted rate gives the rows only roughly, so they are held to at least the known ones.
    return [max(round(n * share), seen) for share, seen in zip(shares, known, strict=True)], known
