"""The tables of dominance, diversity, cost and agreement."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from trustmo.core.arrays import Floats, defined_mean
from trustmo.explain.quality import MINIMISED, unit
from trustmo.optimize.indicators import dominates, maximum_spread, pure_diversity
from trustmo.optimize.selection import diverse_subset
from trustmo.results.choosing import Agreement, Cost
from trustmo.results.explanations import Diversity, Dominance
from trustmo.sections.explanations.comparison.explaining import RowResult
from trustmo.sections.explanations.comparison.plan import Plan

# Two routes to one explanation differ in their last digits, and neither is then the better.
_TIE = 1e-9


def dominance(baseline: str, results: Sequence[RowResult]) -> Dominance:
    """Pairs in which either side has an undefined measure are left out."""
    won, lost = [], []
    for result in results:
        if result.search is None or baseline not in result.points:
            continue
        point, solutions = result.points[baseline] * MINIMISED, result.search.solutions.held_out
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
    plan: Plan, method: str, results: Sequence[RowResult], reruns: Mapping[tuple[str, int], Floats]
) -> Diversity:
    """`reruns` holds the further runs of each method that varies, by method and row."""
    measures = []
    for row, result in enumerate(results):
        if method == "mofae" and result.search is not None:
            solutions = result.search.solutions
            kept = diverse_subset(np.nan_to_num(solutions.searched), plan.options.diversity_runs)
            points = solutions.held_out[kept]
        else:
            points = np.vstack([result.points[method], *reruns.get((method, row), [])])
        # Rounded, since pure diversity turns a difference of 1e-16 into 0.025.
        points = points[np.isfinite(points).all(axis=1)].round(10)
        defined = len(points) > 0
        measures.append(
            [f(points) if defined else np.nan for f in (maximum_spread, pure_diversity)]
        )
    spread, purity = defined_mean(np.array(measures))
    return Diversity(method=method, ms=spread, pd=purity)


def cost(method: str, results: Sequence[RowResult], timed: bool) -> Cost:
    calls, seconds = np.array([result.costs[method] for result in results]).T
    # The median, since a method's first call also loads its library.
    return Cost(
        method=method, model_calls=calls.mean(), seconds=np.median(seconds) if timed else np.nan
    )


def agreements(methods: Sequence[str], results: Sequence[RowResult]) -> tuple[Agreement, ...]:
    values = {name: np.array([result.attributions[name] for result in results]) for name in methods}
    found = []
    for first, second in combinations(methods, 2):
        one, other = unit(values[first]), unit(values[second])
        both = one.any(axis=1) & other.any(axis=1)
        same_top = np.abs(one).argmax(axis=1) == np.abs(other).argmax(axis=1)
        measures = np.column_stack([(one * other).sum(axis=1), same_top])
        cosine, top = defined_mean(measures[both])
        found.append(Agreement(first=first, second=second, cosine=cosine, same_top_feature=top))
    return tuple(found)
