"""Words the groups and outcomes that are not known, and what that leaves unproven."""

from collections.abc import Iterator

from trustmo.core.text import counted, listing, percent
from trustmo.results.fairness import FairnessResult
from trustmo.results.findings import Finding
from trustmo.results.groups import Attribute
from trustmo.results.missing import MissingOutcomes

# Above this share, rows without a group could change a verdict.
_MANY_UNKNOWN = 0.05


def missing_findings(result: FairnessResult) -> Iterator[Finding]:
    if not result.n_labelled:
        yield Finding(
            code="labels.none",
            severity="note",
            title="Error rates were not checked",
            detail="No true outcomes were given, so only the predictions could be compared.",
        )
    elif result.n_labelled < result.n_rows:
        yield _missing_outcomes(result)
    for attribute in result.attributes:
        yield from _unknown_groups(result, attribute)


def _missing_outcomes(result: FairnessResult) -> Finding:
    title = f"The true outcome is missing in {counted(result.n_rows - result.n_labelled, 'row')}"
    detail = "They count towards selection rates, but not towards error rates."
    single = [attribute.name for attribute in result.attributes if len(attribute.parts) == 1]
    groups = [row for row in result.missing_outcomes if row.attribute in single]
    if result.selective_outcomes:
        everyone = next(row for row in result.missing_outcomes if row.attribute is None)
        title += ", depending on the decision, so error rates are uncertain"
        detail = f"{_by_decision(result, everyone)} Selection rates use every row."
        if everyone.bounded:
            detail += " The error rates’ intervals allow for any values of the missing outcomes."
        detail += _among_the_selected(result)
    elif selective := [row for row in groups if row.selective]:
        detail += f" For {_named(selective)}, whether it is known depends on the decision."
    elif lacking := [row for row in groups if row.share() > result.max_missing]:
        detail += (
            f" Over {percent(result.max_missing, 0)} are missing for {_named(lacking)}, so their "
            "error rates cannot pass."
        )
    else:
        detail += " If the outcome itself governs whether it is known, the error rates are biased."
    return Finding(code="labels.partial", severity="warning", title=title, detail=detail, size=1)


def _named(rows: list[MissingOutcomes]) -> str:
    return listing((f"{row.attribute} {row.group}" for row in rows), 5)


def _by_decision(result: FairnessResult, everyone: MissingOutcomes) -> str:
    given = [f"those given “{label}”" for label in result.classes]
    sides = given or ["those on the worse side of the median", "those on the better side"]
    shares = (f"{percent(everyone.share([k]), 0)} of {side}" for k, side in enumerate(sides))
    return f"It is missing for {listing(shares)}."


def _among_the_selected(result: FairnessResult) -> str:
    """The one error rate that a lender can measure, under its own name."""
    same = result.pos_label == result.favorable_label
    metric = "false_discovery_rate" if same else "false_omission_rate"
    for row in result.overall_measures:
        if row.metric == metric and row.label is None and row.defined:
            return (
                f" The bad rate among those given “{result.favorable_label}” can be measured: it is "
                f"{percent(row.value)} ({percent(row.low)} to {percent(row.high)})."
            )
    return ""


def _unknown_groups(result: FairnessResult, attribute: Attribute) -> Iterator[Finding]:
    name, share = attribute.name, attribute.unknown_share
    blocked = share > result.max_missing
    # An intersection is worth a word only where it is blocked and its parts are not.
    parts = [each for each in result.attributes if each.name in attribute.parts]
    repeats = not blocked or any(each.unknown_share > result.max_missing for each in parts)
    rows = sum(c.n for c in result.group_counts if c.unknown and c.attribute == name)
    if not rows or (len(attribute.parts) > 1 and repeats):
        return
    detail = "They are shown as a group of their own, and kept out of the comparisons."
    if spellings := attribute.unknown_spellings:
        read = listing((f"“{text}” ({counted(n, 'row')})" for text, n in spellings.items()), 12)
        detail += f" Read as not known: {read}. If one is a real group, rename it."
    if blocked:
        detail += (
            f" With over {percent(result.max_missing, 0)} unknown, nothing by {name} can pass."
        )
    yield Finding(
        code="groups.unknown",
        severity="warning" if blocked or share > _MANY_UNKNOWN else "note",
        title=f"{name} is not recorded in {counted(rows, 'row')} ({percent(rows / result.n_rows)})",
        detail=detail,
        attribute=name,
        size=share if blocked else 0,
    )
