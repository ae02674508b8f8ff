"""Words what a reader must know about the data before trusting the gaps."""

from collections.abc import Iterator

from trustmo.core.text import counted, listing, percent
from trustmo.results.fairness import FairnessResult
from trustmo.results.findings import Finding

# Above this share, rows without a group could change a verdict.
_MANY_UNKNOWN = 0.05


def data_findings(result: FairnessResult, reading: str) -> Iterator[Finding]:
    """`reading` says how the model's output was interpreted, where that took a guess."""
    if result.labels_assumed:
        yield Finding(
            code="labels.assumed",
            severity="note",
            title=f"“{result.favorable_label}” was taken to be the outcome that people want",
            detail="No label was named. If it is the harmful outcome, such as a default or a "
            "fraud flag, name the other with favorable_label: the verdicts depend on it.",
        )
    if reading:
        yield Finding(
            code="model.reading", severity="note", title="How the output was read", detail=reading
        )
    yield from _unlabelled(result)
    yield from _groups(result)
    yield from _no_better_than_guessing(result)


def _unlabelled(result: FairnessResult) -> Iterator[Finding]:
    missing = result.n_rows - result.n_labelled
    if not result.n_labelled:
        yield Finding(
            code="labels.none",
            severity="note",
            title="Error rates were not checked",
            detail="No true outcomes were given, so only the predictions could be compared.",
        )
    elif missing:
        yield Finding(
            code="labels.partial",
            severity="warning",
            title=f"The true outcome is missing in {counted(missing, 'row')}",
            detail="They count towards selection rates, but not towards error rates. If outcomes "
            "are known only for those who were selected, the error rates are biased.",
        )


def _groups(result: FairnessResult) -> Iterator[Finding]:
    for attribute in result.attributes:
        name = attribute.name
        counts = [count for count in result.group_counts if count.attribute == name]
        if attribute.note:
            yield Finding(
                code="groups.reading",
                severity="note",
                title=f"How {name} was read",
                detail=attribute.note,
                attribute=name,
            )
        unknown = sum(count.n for count in counts if count.unknown)
        if unknown and len(attribute.parts) == 1:
            share = unknown / result.n_rows
            yield Finding(
                code="groups.unknown",
                severity="warning" if share > _MANY_UNKNOWN else "note",
                title=f"{name} is not recorded in {counted(unknown, 'row')} ({percent(share)})",
                detail="They are shown as a group of their own, and kept out of the comparisons.",
                attribute=name,
            )
        if empty := [count.group for count in counts if not count.n]:
            yield Finding(
                code="groups.empty",
                severity="note",
                title=f"By {name}, there are no rows for {counted(len(empty), 'group')}",
                detail=f"Nothing is known about {listing(empty, 5)}.",
                attribute=name,
            )


def _no_better_than_guessing(result: FairnessResult) -> Iterator[Finding]:
    values = [(measure.metric, measure.value) for measure in result.overall_measures]
    accuracy = next((value for metric, value in values if metric == "accuracy"), None)
    shares = [value for metric, value in values if metric == "base_rate"]
    if accuracy is None or not result.n_labelled:
        return
    commonest = max(*shares, 1 - sum(shares))
    if accuracy <= commonest + 1e-12 and commonest < 1:
        yield Finding(
            code="performance.majority",
            severity="warning",
            title="The model is no more accurate than always predicting the commonest outcome",
            detail=f"It is right for {percent(accuracy)} of rows; a constant answer would be right "
            f"for {percent(commonest)}. That may be intended where a rare class matters most.",
        )
