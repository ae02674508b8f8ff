"""Which comparisons are worst, and the grid of attributes by criteria."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from trustmo.results.fairness import Disparity, FairnessResult
from trustmo.results.metrics import CRITERIA

# A pass comes last, so that a cell passes only if every comparison in it does.
_ORDER = ("fail", "inconclusive", "undefined", "pass")

CRITERION_METRICS = tuple(dict.fromkeys(name for c in CRITERIA for name in c.metrics))


def rank(comparison: Disparity) -> tuple[int, float]:
    """Sorts worst first: by status, then by how far the ratio is from 1."""
    ratio = comparison.ratio
    closeness = 1.0 if math.isnan(ratio) else ratio if ratio <= 1 else 1 / ratio
    return _ORDER.index(comparison.status), closeness


@dataclass(frozen=True)
class Cell:
    """`others` counts the further groups that share the worst status."""

    status: str
    worst: Disparity | None = None
    others: int = 0


def glance(fairness: FairnessResult) -> dict[str, list[Cell]]:
    """For each attribute, one cell for each of `CRITERIA`."""
    found = defaultdict(list)
    for comparison in fairness.comparisons:
        found[comparison.attribute, comparison.metric].append(comparison)
    return {
        attribute.name: [
            _cell([row for metric in criterion.metrics for row in found[attribute.name, metric]])
            if measured(fairness, criterion.metrics)
            else Cell("not-run")
            for criterion in CRITERIA
        ]
        for attribute in fairness.attributes
    }


def measured(fairness: FairnessResult, metrics: Sequence[str]) -> bool:
    """Without true outcomes there is only the selection rate."""
    return fairness.n_labelled > 0 or set(metrics) == {"selection_rate"}


def _cell(comparisons: Sequence[Disparity]) -> Cell:
    if not comparisons:
        return Cell("not-run")
    worst = min(comparisons, key=rank)
    alike = {row.group for row in comparisons if row.status == worst.status}
    return Cell(worst.status, worst, len(alike) - 1)
