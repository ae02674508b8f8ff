"""The three measures against closed forms, and against their definitions written out plainly."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from trustmo.explain.context import ExplanationContext
from trustmo.explain.neighbourhoods import HELD_OUT, SEARCHED, Neighbourhoods
from trustmo.explain.neighbours import nearest
from trustmo.explain.quality import Probes, complexity, deletion, sensitivity
from trustmo.explain.subsets import draw_subsets, every_subset, subset_covariance
from trustmo.models.wrapping import wrap_model


def setting_for(function, n_features, background=5):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, n_features)))
    return ExplanationContext.of(
        wrap_model(function, table, task="regression"), table, background, None, 0
    )


@pytest.mark.parametrize("n_features", [1, 2, 8, 15])
def test_a_linear_models_contributions_are_perfectly_faithful(n_features):
    weights = np.arange(1.0, n_features + 1)
    context = setting_for(lambda X: X @ weights, n_features)
    rows = context.data.head(4)
    truth = (rows - context.background.mean()).to_numpy() * weights
    neighbourhoods = Neighbourhoods.of(context, rows)
    np.testing.assert_allclose(neighbourhoods.held_out.faithfulness(truth), 1)
    np.testing.assert_allclose(neighbourhoods.held_out.faithfulness(-3 * truth), -1)
    np.testing.assert_allclose(neighbourhoods.least_squares(context)[:, 0], truth, atol=1e-9)


def test_over_all_subsets_faithfulness_is_the_cosine_to_the_truth():
    context = setting_for(lambda X: X @ [3.0, 4, 0], 3, background=np.zeros((1, 3)))
    neighbourhoods = Neighbourhoods.of(context, context.rows(np.ones(3)))
    assert neighbourhoods.held_out.faithfulness(np.array([[1.0, 0, 0]])) == pytest.approx(0.6)


def test_faithfulness_is_pearsons_correlation_for_any_model():
    def model(X):
        return np.tanh(X[0] * X[1]) + X[2] ** 2

    context, rng = setting_for(model, 10), np.random.default_rng(1)
    row, subsets, values = context.data.head(1), draw_subsets(10, 40, rng), rng.normal(size=10)
    removed = [pd.DataFrame(np.where(subset, context.background, row)) for subset in subsets]
    drops = [model(row).iloc[0] - model(table).mean() for table in removed]
    found = context.values.mean_drops(row, np.zeros(1, int), subsets)
    probes = Probes.measure(found, context.values.outputs(row)[:, 0], subsets, np.ones((1, 1)))
    assert probes.faithfulness(values)[0] == pytest.approx(
        stats.pearsonr(subsets @ values, drops)[0]
    )


def test_sensitivity_in_closed_form():
    own, others = np.array([2.0, 0]), np.array([[0, 5.0], [7.0, 0], [-1.0, 0], [0, 1.0]])
    found = sensitivity(own, others, np.array([0.5, 1, 4, np.inf]))
    assert found == pytest.approx((2**0.5 / 0.5 + 0 + 2 / 4) / 3)


def test_complexity_in_closed_form():
    table = np.array([[1, -1, 1, -1], [0, 0, 9, 0], [2, 1, -1, 0], [0, 0, 0, 0]], dtype=float)
    np.testing.assert_allclose(complexity(table), [np.log(4), 0, 1.5 * np.log(2), np.nan])


def test_deletion_in_closed_form():
    context = setting_for(lambda X: X @ [1.0, 3, -2], 3, background=np.zeros((1, 3)))
    scored = context.values, context.rows(np.ones((2, 3))), np.zeros(2, int)
    found = deletion(*scored, np.array([[1.0, 3, -2], [-1, -3, 2]]), np.zeros(3))
    np.testing.assert_allclose(found, [(3 + 4 + 2) / 3, (-2 - 1 + 2) / 3])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 99), st.floats(-200, 200))
def test_scaling_an_attribution_wins_nothing(seed, exponent):
    rng = np.random.default_rng(seed)
    probes = Probes(np.eye(5) / 4, rng.uniform(-0.2, 0.2, (1, 5)), rng.uniform(0.1, 2, (1, 3)))
    values = rng.normal(size=(1, 4, 5))
    np.testing.assert_allclose(probes.score(values * 10**exponent), probes.score(values))


def test_a_flat_model_has_no_faithfulness():
    context = setting_for(lambda X: np.full(len(X), 0.1), 3)
    assert np.isnan(
        Neighbourhoods.of(context, context.data.head(1)).held_out.faithfulness(np.ones(3))
    )


def test_the_search_never_sees_the_held_out_probes():
    context = setting_for(lambda X: X.sum(axis=1), 12)
    neighbourhoods = Neighbourhoods.of(context, context.data.head(2))
    assert set(SEARCHED) & set(HELD_OUT) == {0}
    assert not np.allclose(neighbourhoods.search.covariance, neighbourhoods.held_out.covariance)


@pytest.mark.parametrize("n_features", [5, 9, 14])
def test_subset_covariance_is_that_of_the_subsets(n_features):
    drawn = draw_subsets(n_features, 200_000, np.random.default_rng(0))
    subsets = every_subset(n_features) if n_features <= 8 else drawn
    np.testing.assert_allclose(subset_covariance(n_features), np.cov(subsets.T, ddof=0), atol=3e-3)


def test_neighbours_are_distinct_near_and_of_the_same_class():
    data = pd.DataFrame({"x": [0.0, 0, 1, 1, 0, np.nan, 0.1], "c": list("aaaabaa")})
    positions, distances = nearest(data, np.array([0] * 6 + [1]), data.head(1), np.array([0]))
    assert positions[0, :3].tolist() == [4, 5, 2]
    np.testing.assert_allclose(distances[0, :4], [1, 1, 1 / data.x.std(ddof=0), np.inf])
