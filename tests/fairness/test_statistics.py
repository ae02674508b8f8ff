from itertools import product

import numpy as np
import pytest
from scipy import optimize, stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportions_ztest

from trustmo.stats.corrections import holm
from trustmo.stats.intervals import difference, intervals_of, ratio
from trustmo.stats.samples import Rates

PAIRS = [(56, 70, 48, 80), (9, 10, 3, 10), (5, 56, 0, 29), (0, 10, 0, 20), (10, 10, 1, 20)]


def rates(hits, size):
    hits, size = np.atleast_1d(hits, size)
    return Rates(hits / size, size.astype(float), size)


@pytest.mark.parametrize(("hits", "size"), [(0, 1), (2, 2), (3, 17), (0, 500), (4_000, 10_000)])
def test_rate_interval_is_wilsons(hits, size):
    expected = stats.binomtest(hits, size).proportion_ci(0.9, method="wilson")
    np.testing.assert_allclose(np.ravel(rates(hits, size).interval(0.1)), expected, atol=1e-12)


@pytest.mark.parametrize("table", PAIRS)
def test_difference_interval_is_newcombes(table):
    found = difference(intervals_of(rates(*table[:2]), 0.05), intervals_of(rates(*table[2:]), 0.05))
    expected = confint_proportions_2indep(*table, method="newcomb", compare="diff")
    np.testing.assert_allclose(np.ravel([found.low, found.high]), expected, atol=1e-12)


@pytest.mark.parametrize("table", [(56, 70, 48, 80), (9, 10, 3, 10), (1, 50, 1, 9), (9, 9, 1, 20)])
def test_ratio_interval_ends_where_the_scaled_difference_reaches_zero(table):
    a, b = intervals_of(rates(*table[:2]), 0.05), intervals_of(rates(*table[2:]), 0.05)

    def end(scale, side):
        return list(difference(a, b.mapped(lambda part: scale * part)))[side].item()

    expected = [optimize.brentq(end, 1e-9, 1e6, args=(side,)) for side in (1, 2)]
    np.testing.assert_allclose(np.ravel(list(ratio(a, b))[1:]), expected, rtol=1e-8)


def test_ratio_interval_is_near_the_score_interval():
    found = ratio(intervals_of(rates(90, 300), 0.05), intervals_of(rates(150, 300), 0.05))
    expected = confint_proportions_2indep(90, 300, 150, 300, method="score", compare="ratio")
    np.testing.assert_allclose(np.ravel([found.low, found.high]), expected, rtol=0.005)


def test_ratios_with_zero():
    none, some = intervals_of(rates(0, 20), 0.05), intervals_of(rates(10, 20), 0.05)
    value, low, high = np.ravel(list(ratio(none, some)))
    assert value == low == 0 < high < 1
    assert np.ravel(list(ratio(some, none))).tolist() == [np.inf, pytest.approx(1 / high), np.inf]
    assert np.isnan(list(ratio(none, none))).all()


@pytest.mark.parametrize(("size_a", "size_b"), [(10, 10), (15, 200), (100, 100)])
def test_intervals_cover(size_a, size_b):
    hits_a, hits_b = np.indices((size_a + 1, size_b + 1)).reshape(2, -1)
    a = intervals_of(rates(hits_a, np.full_like(hits_a, size_a)), 0.05)
    b = intervals_of(rates(hits_b, np.full_like(hits_b, size_b)), 0.05)
    coverage = []
    for p, q in product([0.1, 0.3, 0.5, 0.8], repeat=2):
        chance = stats.binom.pmf(hits_a, size_a, p) * stats.binom.pmf(hits_b, size_b, q)
        cases = (difference(a, b), p - q), (ratio(a, b), p / q)
        coverage.append([1 - chance[(c.low > true) | (c.high < true)].sum() for c, true in cases])
    assert np.mean(coverage, axis=0).min() > 0.94


def test_small_counts_get_fishers_test():
    tables = [(a, 4, b, size) for a in range(5) for size in (1, 4, 9) for b in range(size + 1)]
    tables += [(0, 50, 25, 100_000), (25, 25, 3, 5_000), (990, 1_000, 1_000, 1_000)]
    tables += [(2, 10**6, 40, 10**6), (20, 40, 2_000_000, 5_000_000)]
    hits_a, size_a, hits_b, size_b = np.transpose(tables)
    expected = [stats.fisher_exact([[a, n - a], [b, m - b]]).pvalue for a, n, b, m in tables]
    found = rates(hits_a, size_a).p_value(rates(hits_b, size_b))
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_large_counts_get_the_z_test():
    expected = proportions_ztest([90, 150], [300, 400])[1]
    assert rates(90, 300).p_value(rates(150, 400)).item() == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("untested", [0, 4])
def test_holm(untested):
    p_values = np.array([0.04, 0.001, 0.03, 0.03, 0.6, 0.011])
    expected = multipletests([*p_values, *[1] * untested], method="holm")[1][:6]
    np.testing.assert_allclose(holm(p_values, 6 + untested), expected)
