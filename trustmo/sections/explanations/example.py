"""Lines up the explanations of one row, so that they can be read side by side."""

from dataclasses import dataclass

import numpy as np

from trustmo.core.arrays import Floats
from trustmo.report import limits
from trustmo.results.explanations import Explanation, ExplanationResult, RowFront
from trustmo.sections.explanations.plots.attributions import shares


@dataclass(frozen=True)
class Bars:
    """`rest` is the share of the attribution that falls on features that are not drawn."""

    explanation: Explanation
    shares: Floats
    rest: float


@dataclass(frozen=True)
class LinedUp:
    """`order` holds feature positions, the largest share in any explanation first."""

    order: list[int]
    names: list[str]
    span: tuple[float, float]
    panels: list[Bars]


def lined_up(result: ExplanationResult) -> LinedUp | None:
    if result.example is None or not result.example.explanations:
        return None
    explanations = result.example.explanations
    table = np.array([shares(explanation) for explanation in explanations])
    known = np.nan_to_num(table)
    order = np.argsort(-np.abs(known).max(axis=0), kind="stable")
    drawn, rest = order[: limits.CHART_FEATURES], order[limits.CHART_FEATURES :]
    return LinedUp(
        order[: limits.TABLE_FEATURES].tolist(),
        [result.features[i] for i in drawn],
        (min(known.min(), 0), max(known.max(), 0.01)),
        [
            Bars(explanation, row[drawn], float(np.abs(row[rest]).sum()))
            for explanation, row in zip(explanations, table, strict=True)
        ],
    )


def shown_front(result: ExplanationResult) -> RowFront | None:
    """The example row's front, so that the page follows one row throughout; else the first."""
    fronts = [front for front in result.fronts if front.solutions]
    row = result.example.row if result.example else None
    return next((front for front in fronts if front.row == row), fronts[0] if fronts else None)
