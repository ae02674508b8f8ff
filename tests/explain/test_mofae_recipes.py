"""MOFAE through the value functions: in an `Explainer`, in other units, and against rivals."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import trustmo as tm
from trustmo.explain.context import ExplanationContext
from trustmo.explain.errors import NotApplicable
from trustmo.explain.mofae.engine import Engine
from trustmo.explain.mofae.gains import _complexity_slopes, _sensitivity_slopes
from trustmo.explain.mofae.samples import Sample
from trustmo.explain.mofae.searches import search_row
from trustmo.explain.neighbourhoods import HELD_OUT, Neighbourhoods, with_neighbours
from trustmo.explain.neighbours import nearest
from trustmo.explain.quality import MINIMISED, Probes, complexity, sensitivity, unit
from trustmo.explain.structure.build import value_function
from trustmo.explain.structure.linear import LinearValues
from trustmo.explain.subsets import draw_subsets
from trustmo.models.wrapping import wrap_model

X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 10)), columns=list("abcdefghij"))
WEIGHTS = 0.7 ** np.arange(10)
AMOUNT = X @ WEIGHTS
y = (AMOUNT + X.a * X.b + np.random.default_rng(1).normal(size=600) > 0).astype(int)
TRAIN, NEW = X.head(400), X.tail(200)


@pytest.fixture(scope="module")
def booster():
    return GradientBoostingClassifier(n_estimators=40, random_state=0).fit(TRAIN, y.head(400))


@pytest.fixture(scope="module")
def explainer(booster):
    return tm.Explainer(booster, TRAIN.head(20), "mofae")


def correlations(function, background, rows, attributions, n_subsets=300):
    """Each row's faithfulness, by calling the model on every mixed row."""
    subsets = draw_subsets(10, n_subsets, np.random.default_rng(5))
    found = []
    for i, row in enumerate(rows.to_numpy()):
        mixed = np.where(subsets[:, None], background.to_numpy(), row).reshape(-1, 10)
        left = function(pd.DataFrame(mixed, columns=X.columns)).reshape(n_subsets, -1).mean(axis=1)
        found.append([np.corrcoef(subsets @ own[i], -left)[0, 1] for own in attributions])
    return np.array(found)


def test_the_recipe_keeps_shapleys_faithfulness_on_new_rows_with_fewer_features(booster, explainer):
    rows, background = NEW.head(80), TRAIN.head(20)
    ours, shapley = (
        e.explain(rows).values.to_numpy() for e in (explainer, tm.Explainer(booster, background))
    )
    kept = correlations(booster.decision_function, background, rows, [ours, shapley]).mean(axis=0)
    assert 0.987 < kept[0] / kept[1] < 0.997
    assert np.exp(complexity(ours)).mean() < 0.8 * np.exp(complexity(shapley)).mean()


def test_a_result_depends_on_neither_threads_nor_other_rows_and_little_on_the_seed(
    booster, explainer
):
    found = explainer.explain(NEW).values
    again = pickle.loads(pickle.dumps(tm.Explainer(booster, TRAIN.head(20), "mofae", n_jobs=1)))
    pd.testing.assert_frame_equal(again.explain(NEW).values, found, check_exact=True)
    pd.testing.assert_frame_equal(explainer.explain(NEW.tail(1)).values, found.tail(1))
    other = tm.Explainer(booster, TRAIN.head(20), "mofae", random_state=1).explain(NEW).values
    assert (other.abs().idxmax(axis=1) == found.abs().idxmax(axis=1)).mean() > 0.95


@pytest.mark.parametrize("positions", [[0], [0, 1], [0, 1] * 20])
def test_a_background_too_small_to_learn_from_still_keeps_every_row_faithful(positions):
    background = X.iloc[positions]
    found = tm.Explainer(LinearRegression().fit(X, AMOUNT), background, "mofae").explain(NEW)
    truth = ((NEW - background.mean()) * WEIGHTS).to_numpy()
    if len(positions) < 10:
        assert (unit(found.values.to_numpy()) * unit(truth)).sum(axis=1).min() >= 0.99
    assert (unit(found.values.to_numpy()) * unit(truth)).sum(axis=1).mean() >= 0.98
    assert (found.values == 0).any(axis=None)


def test_any_function_is_explained_and_a_flat_one_gets_zeros():
    found = tm.Explainer(lambda rows: 3 * rows.a, X.head(12), "mofae", task="regression")
    values = found.explain(NEW).values
    np.testing.assert_allclose(values.a, 3 * (NEW.a - X.a.head(12).mean()))
    assert not found.exact and not values.drop(columns="a").any(axis=None)
    flat = tm.Explainer(lambda rows: 0 * rows.a + 2, X.head(12), "mofae", task="regression")
    assert not flat.explain(NEW).values.any(axis=None)


def test_too_wide_a_table_is_refused():
    wide = np.random.default_rng(0).normal(size=(3, 501))
    with pytest.raises(tm.LimitError, match="limited to 500"):
        tm.Explainer(LinearRegression().fit(wide, [0, 1, 2]), wide, "mofae")


def test_mofae_explains_the_models_own_output_unless_asked_for_the_margin(booster, tmp_path):
    rows = NEW.head(5)
    chance = booster.predict_proba(rows)[:, 1]
    plain = tm.MOFAE(booster, TRAIN, target=1).fit(rows).explain(rows)
    np.testing.assert_allclose(plain.outputs, chance)
    assert (plain.unit, plain.exact) == ("probability", False)
    mofae = tm.MOFAE(booster, TRAIN, target=1, output="margin").fit(rows)
    margin = tm.MOFAE.load(mofae.save(tmp_path / "r.json"), booster, TRAIN).explain(rows)
    np.testing.assert_allclose(margin.outputs, logit(chance))
    assert (margin.unit, margin.exact) == ("log-odds", True)
    pd.testing.assert_frame_equal(margin.values, mofae.explain(rows).values)


def test_a_forest_is_exact_in_probability_and_a_link_is_not_left_out():
    rows = NEW.head(5)
    forest = RandomForestClassifier(5, max_depth=3, random_state=0).fit(X, y)
    found = tm.MOFAE(forest, X).fit(rows).explain(rows)
    np.testing.assert_allclose(found.outputs, forest.predict_proba(rows).max(axis=1))
    assert found.exact
    counts = PoissonRegressor().fit(X, np.exp(AMOUNT / 2))
    found = tm.MOFAE(counts, X).fit(rows).explain(rows)
    np.testing.assert_allclose(found.outputs, counts.predict(rows))
    with pytest.raises(tm.InputError, match="gives no probabilities"):
        tm.MOFAE(counts, X, output="probability")


def test_mofae_calls_the_model_once_its_structure_fails(monkeypatch):
    def refuse(*_):
        raise NotApplicable("a row differs")

    mofae = tm.MOFAE(LogisticRegression().fit(X, y), X, output="margin").fit(X.head(5))
    before = mofae.explain(NEW.head(5))
    monkeypatch.setattr(LinearValues, "outputs", refuse)
    with pytest.warns(UserWarning, match="since a row differs"):
        after = mofae.explain(NEW.head(5))
    assert before.exact and not after.exact
    np.testing.assert_allclose(after.values, before.values, atol=1e-8)


def test_a_samples_faithfulness_is_that_over_many_subsets(booster):
    rows, background = NEW.head(30), TRAIN.head(5)
    values = value_function(wrap_model(booster, X), background, None, 0)
    table, distances = with_neighbours(TRAIN, np.zeros(400, int), rows, np.zeros(30, int))
    sample = Sample.of(values, table, np.ones(30, int), distances, 0)
    guess = np.sign(sample.fitted[:, 0]) * sample.fitted[:, 0] ** 2
    truth = correlations(booster.decision_function, background, rows, [guess], 2_000)
    assert sample.search.faithfulness(guess).mean() == pytest.approx(truth.mean(), abs=0.01)
    assert not sample.fitted[:, HELD_OUT[1:]].any()


def test_the_search_beats_shapley_values_without_seeing_what_it_is_scored_on(booster):
    context = ExplanationContext.of(wrap_model(booster, X), TRAIN, 10, 1, 0)
    engine, won = Engine(context.model.columns), []
    for row in range(4):
        around = Neighbourhoods.of(context, NEW.iloc[[row]])
        fitted = around.least_squares(context)
        rival = context.values.shapley(around.table, np.ones(len(around.table), int))
        found = search_row(engine, around, fitted, 0, [rival]).solutions
        point = around.held_out.score(rival[None, HELD_OUT]) * MINIMISED
        won.append((found.held_out < point).all(axis=1).mean())
        assert len(found.genes) <= 100 and found.held_out[:, 2].min() == 0
    assert np.mean(won) > 0.15
    for array in (fitted[0], rival):
        array[HELD_OUT[1:]] = np.roll(array[HELD_OUT[1:]], 1, axis=1)
    other = Probes(np.eye(10), np.ones((1, 10)), np.ones((1, 8)))
    changed = Neighbourhoods(around.table, around.targets, around.search, other)
    again = search_row(engine, changed, fitted, 0, [rival]).solutions
    np.testing.assert_array_equal(again.genes, found.genes)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 999))
def test_the_slopes_that_seed_a_search_are_the_finite_differences(seed):
    rng = np.random.default_rng(seed)
    vectors, distances = unit(rng.normal(size=(1, 4, 5))), rng.uniform(0.5, 2, 3)

    def measures(v):
        return np.array([np.log(sensitivity(v[:, 0], v[:, 1:], distances)), complexity(v[:, 0])])

    expected = (measures(vectors * (1 + 1e-7 * np.eye(5))[:, None]) - measures(vectors)) / 1e-7
    found = _sensitivity_slopes(vectors, distances)[0], _complexity_slopes(vectors[:, 0])[0]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 999))
def test_neighbours_are_those_of_a_full_sort(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=90), "c": rng.choice(list("abc"), 90)})
    classes = rng.integers(2, size=90)
    positions, distances = nearest(data, classes, data, classes)
    x, c = (data.x / data.x.std(ddof=0)).to_numpy(), data.c.to_numpy(str)
    apart = np.sqrt((x[:, None] - x) ** 2 + (c[:, None] != c))
    apart[(classes[:, None] != classes) | (apart == 0)] = np.inf
    np.testing.assert_array_equal(positions, apart.argsort(axis=1)[:, :16])
    np.testing.assert_allclose(distances, np.sort(apart, axis=1)[:, :16])
