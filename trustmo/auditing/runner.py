"""Keeps the rest of an audit when one section breaks or the time runs out."""

from collections.abc import Callable
from typing import TypeVar

from trustmo.core.errors import ModelError, described
from trustmo.parallel.workers import Workers
from trustmo.results.findings import Finding

T = TypeVar("T")
# A section's result and its findings.
Section = Callable[[Workers], tuple[T | None, list[Finding]]]


def attempted(
    name: str, section: Section[T] | None, workers: Workers
) -> tuple[T | None, list[Finding]]:
    if section is None:
        return None, []
    if workers.expired:
        return None, [out_of_time(f"{name} were not run")]
    try:
        result, findings = section(workers)
    except ModelError as error:
        title = f"The {name} could not be completed"
        return None, [
            Finding(code=f"{name}.failed", severity="warning", title=title, detail=described(error))
        ]
    return result, [
        *findings,
        *[out_of_time(f"{name} may have been cut short")] * workers.cut_short,
    ]


def out_of_time(what: str) -> Finding:
    return Finding(
        code="time.limit",
        severity="warning",
        title=f"The time limit passed, so the {what}",
        detail="What is reported was measured in full, but another run may get further.",
    )
