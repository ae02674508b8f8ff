"""Intervals for the change from one classifier to another on the same rows."""

from dataclasses import dataclass

import numpy as np

from trustmo.core.arrays import Bools, Floats
from trustmo.ensemble.fair.measures import of_counts
from trustmo.ensemble.fair.panel import Panel
from trustmo.results.alternatives import Change
from trustmo.results.record import Estimate

RESAMPLES = 2_000


@dataclass(frozen=True)
class Paired:
    """Counts of the rows, then of each bootstrap resample, under both classifiers."""

    panel: Panel
    before: Floats
    after: Floats

    @classmethod
    def of(cls, panel: Panel, before: Bools, after: Bools, rng: np.random.Generator) -> "Paired":
        joint = np.bincount(4 * panel.slots + 2 * before + after, minlength=8 * panel.n_cells)
        drawn = rng.multinomial(joint.sum(), joint / joint.sum(), RESAMPLES)
        counts = np.vstack([joint, drawn]).reshape(-1, panel.n_cells, 2, 2, 2).astype(float)
        return cls(panel, counts.sum(axis=4), counts.sum(axis=3))

    def change(self, measure: str, attribute: str | None, optimised: bool, alpha: float) -> Change:
        groups = [] if attribute is None else [self.panel.partitions[attribute]]
        before, after = (
            of_counts(measure, counts, groups, self.panel.wanted)
            for counts in (self.before, self.after)
        )
        moves = after - before
        estimate = Estimate(note="some group lacks the rows for this measure")
        if not np.isnan(moves[0]):
            low, high = np.nanquantile(moves, [alpha / 2, 1 - alpha / 2])
            estimate = Estimate(value=moves[0], low=min(low, moves[0]), high=max(high, moves[0]))
        return Change(
            measure=measure,
            attribute=attribute,
            optimised=optimised,
            before=before[0],
            after=after[0],
            change=estimate,
        )
