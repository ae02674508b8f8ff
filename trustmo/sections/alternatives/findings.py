"""Words what the search found."""

from collections.abc import Iterator

from trustmo.core.text import counted, listing, number, percent
from trustmo.results.alternatives import AlternativesResult, SearchLog, measure_title
from trustmo.results.findings import Finding

_LAW = (
    "It was trained with the help of a protected attribute, which the law may restrict: take "
    "advice before you use it."
)


def not_searched(reason: str) -> Finding:
    return Finding(
        code="alternatives.not_run",
        severity="note",
        title=f"The search for an alternative was not run: {reason}",
    )


def left_out_findings(log: SearchLog) -> Iterator[Finding]:
    if log.ignored_groups:
        yield Finding(
            code="alternatives.groups_left_out",
            severity="warning",
            title=f"The search for an alternative could not address {listing(log.ignored_groups, 4)}",
            detail=f"Each has fewer than {log.min_class_rows} training rows of some class, so its gap "
            "is mostly noise to the search. The gaps that the search reports leave these groups out, "
            "and can be far smaller than the audit's. The option min_class_rows sets that number.",
        )


def alternatives_finding(result: AlternativesResult) -> Finding:
    best, ignored = result.best, result.log.ignored_groups
    left_out = f" The gaps leave out {listing(ignored, 4)}." if ignored else ""
    if best is None:
        return Finding(
            code="alternatives.none",
            severity="note",
            title="No less discriminatory alternative was found",
            detail=f"Of {counted(result.log.ensembles, 'ensemble')}, none of those put forward was "
            "clearly better on the audited rows. That does not show that there is no such model."
            + left_out,
        )
    gain, error = max(best.gains, key=lambda change: abs(change.change.value)), best.error
    subject = measure_title(gain.measure).lower()
    subject = f"the {subject} gap by {gain.attribute}" if gain.attribute else f"the {subject}"
    noise = ", a change that could be chance" if error.change.low <= 0 <= error.change.high else ""
    worse = [c.measure for c in best.changes if c.verdict == "worse" and c is not error]
    prices = listing(dict.fromkeys(measure_title(name).lower() for name in worse))
    price = f" It is worse on {prices}." if worse else ""
    known = " with a known outcome" if result.log.n_unlabelled else ""
    selected = next(change for change in best.changes if change.measure == "selection_rate")
    shares = f"{percent(selected.after)} of rows against {percent(selected.before)}"
    return Finding(
        code="alternatives.found",
        severity="warning",
        title=f"An alternative model takes {subject} from {number(100 * gain.before, 1)} to "
        f"{number(100 * gain.after, 1)} points",
        detail=f"On the audited rows{known} its accuracy is {percent(1 - error.after)} against "
        f"{percent(1 - error.before)}{noise}. It selects {shares}.{price}{left_out} {_LAW}",
        attribute=gain.attribute,
        size=1,
    )
