"""Arranges the tests between explainers, and their scores by group, as tables."""

from trustmo.core.labels import Label
from trustmo.results.choosing import GroupScore, PairedTest
from trustmo.results.explanations import ExplanationResult
from trustmo.results.record import Estimate


def against(result: ExplanationResult, method: str) -> dict[str, list[PairedTest]]:
    """Each other method's tests, turned so that `method` is the one subtracted."""
    rows: dict[str, list[PairedTest]] = {}
    for test in result.tests:
        if test.first == method:
            gap = test.difference
            turned = Estimate(value=-gap.value, low=-gap.high, high=-gap.low, note=gap.note)
            update = {"first": test.second, "second": method, "difference": turned}
            test = test.model_copy(update=update)
        if test.second == method:
            rows.setdefault(test.first, []).append(test)
    return rows


def faithfulness_by_group(result: ExplanationResult) -> list[list[GroupScore]]:
    rows: dict[tuple[str, Label], list[GroupScore]] = {}
    for score in result.group_scores:
        if score.quality == "faithfulness":
            rows.setdefault((score.attribute, score.group), []).append(score)
    return [cells for cells in rows.values() if any(cell.n for cell in cells)]
