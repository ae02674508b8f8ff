"""The dominance and diversity tables."""

from collections.abc import Mapping, Sequence

import numpy as np

from trustmo.core.arrays import Floats, defined_mean
from trustmo.explain.comparison.plan import Plan
from trustmo.explain.comparison.trial import Trial
from trustmo.explain.quality import MINIMISED
from trustmo.optimize.indicators import dominates, maximum_spread, pure_diversity
from trustmo.optimize.selection import diverse_subset
from trustmo.results.explanations import Diversity, Dominance

# Two routes to one explanation differ in their last digits, and neither is then the better.
_TIE = 1e-9


def dominance(baseline: str, trials: Sequence[Trial]) -> Dominance:
    """Pairs in which either side has an undefined measure are left out."""
    won, lost = [], []
    for trial in trials:
        if trial.search is None or baseline not in trial.points:
            continue
        point, solutions = trial.points[baseline] * MINIMISED, trial.search.solutions.held_out
        solutions = solutions[np.isfinite(solutions + point).all(axis=1)]
        if len(solutions):
            won.append(dominates(solutions, point, _TIE))
            lost.append(dominates(point, solutions, _TIE))
    if not won:
        return Dominance(baseline=baseline)
    wins, losses = np.concatenate(won), np.concatenate(lost)
    return Dominance(
        baseline=baseline,
        dominates=wins.mean(),
        non_dominated=(~wins & ~losses).mean(),
        dominated=losses.mean(),
        rows_with_dominating=sum(bool(row.any()) for row in won) / len(won),
        pairs=len(wins),
    )


def diversity(
    plan: Plan, method: str, trials: Sequence[Trial], reruns: Mapping[tuple[str, int], Floats]
) -> Diversity:
    """`reruns` holds the further runs of each method that varies, by method and row."""
    measures = []
    for row, trial in enumerate(trials):
        if method == "mofae" and trial.search is not None:
            solutions = trial.search.solutions
            kept = diverse_subset(np.nan_to_num(solutions.searched), plan.options.diversity_runs)
            points = solutions.held_out[kept]
        else:
            points = np.vstack([trial.points[method], *reruns.get((method, row), [])])
        # Rounded, since pure diversity turns a difference of 1e-16 into 0.025.
        points = points[np.isfinite(points).all(axis=1)].round(10)
        defined = len(points) > 0
        measures.append(
            [f(points) if defined else np.nan for f in (maximum_spread, pure_diversity)]
        )
    spread, purity = defined_mean(np.array(measures))
    return Diversity(method=method, ms=spread, pd=purity)
