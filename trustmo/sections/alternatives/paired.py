"""Intervals for the change from one classifier to another on the same rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from trustmo.core.arrays import Bools, Floats
from trustmo.ensemble.fair.grouped import GroupedRows
from trustmo.ensemble.fair.measures import needs_outcomes, of_counts
from trustmo.results.alternatives import Change
from trustmo.results.record import Estimate
from trustmo.sections.alternatives.plan import AlternativesPlan

RESAMPLES = 2_000  # This leaves 50 resamples beyond each end of a 95% interval.


@dataclass(frozen=True)
class Paired:
    """Counts of the rows, then of each bootstrap resample, under both classifiers."""

    grouped: GroupedRows
    before: Floats
    after: Floats

    @classmethod
    def of(
        cls, grouped: GroupedRows, before: Bools, after: Bools, rng: np.random.Generator
    ) -> "Paired":
        joint = np.bincount(4 * grouped.slots + 2 * before + after, minlength=8 * grouped.n_cells)
        drawn = rng.multinomial(joint.sum(), joint / joint.sum(), RESAMPLES)
        counts = np.vstack([joint, drawn]).reshape(-1, grouped.n_cells, 2, 2, 2).astype(float)
        return cls(grouped, counts.sum(axis=4), counts.sum(axis=3))

    def change(self, measure: str, attribute: str | None, optimised: bool, alpha: float) -> Change:
        before = of_counts(measure, self.before, self.grouped, attribute)
        after = of_counts(measure, self.after, self.grouped, attribute)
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


def paired_changes(
    plan: AlternativesPlan,
    decisions: Bools,
    levels: Mapping[tuple[str, str | None], float],
    optimised: Collection[str],
    rng: np.random.Generator,
) -> list[Change]:
    """An alternative's change in each measure and attribute, at the error rate in `levels`.

    Selection is measured on every audited row, and errors where the outcome is known.
    """
    everyone = labelled = Paired.of(plan.grouped, plan.decisions, decisions, rng)
    if not plan.known.all():
        known = np.flatnonzero(plan.known)
        labelled = Paired.of(plan.grouped[known], plan.decisions[known], decisions[known], rng)
    no_change = Estimate(note="needs the outcomes of every decision")
    unmeasured = {"before": np.nan, "after": np.nan, "change": no_change}
    found = []
    for (name, attribute), alpha in levels.items():
        paired = labelled if needs_outcomes(name) else everyone
        change = paired.change(name, attribute, name in optimised, alpha)
        found.append(change if plan.can_measure(name) else change.model_copy(update=unmeasured))
    return found
