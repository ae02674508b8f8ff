"""What disparities are held to, and which groups they are measured from."""

from collections.abc import Mapping
from dataclasses import dataclass

from trustmo.measures.metrics import Direction
from trustmo.results.fairness import Correction


@dataclass(frozen=True)
class Requirements:
    """`references` holds the position of each attribute's reference group, if one was named."""

    limit: float
    confidence: float
    correction: Correction
    max_missing: float
    better: Direction | None
    references: Mapping[str, int]

    @property
    def alpha(self) -> float:
        return 1 - self.confidence
