from types import SimpleNamespace

import numpy as np
import pytest

from trustmo.explain.mofae.engine import Solutions
from trustmo.explain.mofae.searches import RowSearch
from trustmo.sections.explanations.comparison.explaining import RowResult
from trustmo.sections.explanations.comparison.scores import mean_interval
from trustmo.sections.explanations.comparison.tables import diversity, dominance


def result(solutions, baseline):
    points = np.array(solutions, dtype=float) * [-1, 1, 1]
    search = RowSearch(Solutions(points, points, points, ()), points)
    return RowResult(points={"other": np.array(baseline, dtype=float)}, search=search)


def test_dominance_counts_pairs_from_mofaes_side():
    better, mixed, worse, tied = (0.9, 1, 1), (0.9, 3, 1), (0.1, 2, 2), (0.5 + 1e-13, 2, 2)
    baseline = (0.5, 2, 2)
    results = [
        result([better, better, mixed], baseline),
        result([worse, tied], baseline),
        result([better], (np.nan, 2, 2)),
    ]
    row = dominance("other", results)
    assert (row.dominates, row.non_dominated, row.dominated) == (0.4, 0.4, 0.2)
    assert (row.rows_with_dominating, row.pairs) == (0.5, 5)


def test_diversity_keeps_the_extremes_and_ignores_rounding():
    plan = SimpleNamespace(options=SimpleNamespace(diversity_runs=2))
    results = [result([(0.5, 0.5, 0.5), (1, 1, 1), (0, 0, 0)], (0.5, 2, 2))]
    row = diversity(plan, "mofae", results, {})
    assert (row.ms, row.pd) == pytest.approx((3**0.5, 3**10))
    same = diversity(plan, "other", results, {("other", 0): np.array([[0.5, 2, 2]]) + 1e-15})
    assert (same.ms, same.pd) == (0, 0)


def test_the_interval_is_students():
    assert mean_interval(np.array([1, 2, 3, np.nan])) == pytest.approx(
        (2, -0.4841, 4.4841), abs=1e-4
    )
