"""Narrows the methods down, one measure at a time, by the differences that intervals support."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from math import comb

import numpy as np

from trustmo.core.arrays import Floats
from trustmo.measures.qualities import QUALITIES
from trustmo.results.explanations import MethodScore
from trustmo.results.record import Estimate
from trustmo.sections.explanations.comparison.scores import CONFIDENCE, mean_interval

# The measures in the order in which they decide, each with the difference that is too small to
# matter. That of faithfulness is in points of correlation, and the rest are shares of the score.
MARGINS = {"faithfulness": 0.02, "effective_features": 0.15, "sensitivity": 0.1, "deletion": 0.05}


@dataclass(frozen=True)
class Win:
    winner: MethodScore
    loser: MethodScore
    measure: str


class Ranking:
    """`left` holds the methods that nothing beats, and `wins` those of the last round with any.

    The intervals hold for every pair and measure at once, by Bonferroni's correction.
    """

    def __init__(self, scores: Sequence[MethodScore]) -> None:
        self.confidence = 1 - (1 - CONFIDENCE) / (len(MARGINS) * max(1, comb(len(scores), 2)))
        self.left = list(scores)
        self.wins: list[Win] = []
        for measure in MARGINS:
            wins = [Win(*pair, measure) for pair in permutations(self.left, 2)]
            wins = [win for win in wins if self._holds(win)]
            beaten = {win.loser.method for win in wins}
            # Pairs are compared on the rows that both have, so wins could run in a circle.
            if 0 < len(beaten) < len(self.left):
                self.left = [score for score in self.left if score.method not in beaten]
                self.wins = wins

    def difference(self, first: MethodScore, second: MethodScore, measure: str) -> Estimate:
        one, other = _paired(first, second, measure)
        value, low, high = mean_interval(one - other, self.confidence)
        return Estimate(value=value, low=low, high=high)

    def is_ahead(self, first: MethodScore, second: MethodScore, measure: str) -> bool:
        """Whether the whole interval shows a lead that is large enough to matter."""
        return self._lead_past_margin(first, second, measure)[0] > 0

    def _holds(self, win: Win) -> bool:
        if not self.is_ahead(win.winner, win.loser, win.measure):
            return False
        if win.measure == "faithfulness":
            return True
        # Any other lead counts only if it is shown to cost too little faithfulness to matter.
        as_faithful = self._lead_past_margin(win.loser, win.winner, "faithfulness")[1] < 0
        return as_faithful and not any(self.is_ahead(win.loser, win.winner, m) for m in MARGINS)

    def _lead_past_margin(
        self, first: MethodScore, second: MethodScore, measure: str
    ) -> tuple[float, float]:
        one, other = _paired(first, second, measure)
        lead = one - other if QUALITIES[measure].higher_is_better else other - one
        scale = 1 if measure == "faithfulness" else np.maximum(np.abs(one), np.abs(other))
        return mean_interval(lead - MARGINS[measure] * scale, self.confidence)[1:]


def _paired(first: MethodScore, second: MethodScore, measure: str) -> Floats:
    both = np.array([first.by_row[measure], second.by_row[measure]])
    if measure == "faithfulness":
        # Saying nothing about a row that the other method explains must not count as level.
        both[np.isnan(both) & ~np.isnan(both[::-1])] = 0
    return both
