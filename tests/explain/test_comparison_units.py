"""Every method explains one output, and its attributions come back."""

import numpy as np
import pandas as pd
import pytest
import shap
from scipy.special import logit
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

import trustmo as tm
from trustmo.explain.errors import NotApplicable

X = pd.DataFrame(np.random.default_rng(0).normal(size=(1_200, 4)), columns=list("abcd"))
X.index = [f"id{i}" for i in range(len(X))]
Y = (X.a - X.b / 2 + X.a * X.c + np.random.default_rng(1).logistic(size=len(X)) > 0).astype(int)
LINEAR = LogisticRegression().fit(X, Y)
BOOSTER = GradientBoostingClassifier(n_estimators=15, random_state=0).fit(X, Y)
BACKGROUND = X.head(30)


def compared(model, *explainers, **options):
    options = {"n_rows": 6, "background": BACKGROUND, "diversity_rows": 0} | options
    return tm.compare_explainers(model, X, explainers=explainers, **options)


def output_itself(predict, rows, background):
    return np.tile(predict(rows)[:, None], rows.shape[1])


@pytest.fixture(scope="module")
def on_trees():
    return compared(BOOSTER, "shap", output_itself, target=1)


def test_on_trees_shap_is_treeshap_in_log_odds(on_trees):
    found, rows = on_trees.attributions, X.iloc[list(on_trees.explanations.rows)]
    assert found["shap"].index.equals(rows.index) and found["shap"].columns.equals(X.columns)
    peer = shap.TreeExplainer(BOOSTER, BACKGROUND).shap_values(rows)
    np.testing.assert_allclose(found["shap"], peer, atol=1e-6)
    np.testing.assert_allclose(found["output_itself"]["a"], BOOSTER.decision_function(rows))
    assert (on_trees.explanations.unit, on_trees.explanations.exact) == ("log-odds", True)
    page = on_trees.to_html()
    assert "the log-odds of “1”" in page and "<th>TreeSHAP" in page and "<th>SHAP" not in page


def test_attributions_are_not_saved(on_trees, tmp_path):
    path = on_trees.save(tmp_path / "saved.json")
    assert on_trees.attributions["shap"].index[0] not in path.read_text("utf-8")
    with pytest.raises(KeyError, match="saved result holds no attributions"):
        tm.load_audit(path).attributions["shap"]
    with pytest.raises(KeyError, match="only for 'shap'"):
        on_trees.attributions["lime"]


def test_in_probability_shap_is_the_packages_kernelshap():
    result = compared(BOOSTER, "shap", output="probability")
    rows = X.iloc[list(result.explanations.rows)]
    peer = shap.KernelExplainer(
        lambda mixed: BOOSTER.predict_proba(pd.DataFrame(mixed, columns=X.columns)), BACKGROUND
    ).shap_values(rows, l1_reg=False, silent=True)
    own_class = peer[np.arange(len(rows)), :, BOOSTER.predict(rows)]
    np.testing.assert_allclose(result.attributions["shap"], own_class, atol=1e-9)
    assert (result.explanations.unit, result.explanations.exact) == ("probability", False)


def test_gradients_are_in_the_same_unit():
    found = compared(LINEAR, "shap", "gradient", "integrated_gradients", target=1).attributions
    terms = (X.loc[found["shap"].index] - BACKGROUND.mean()) * LINEAR.coef_[0]
    np.testing.assert_allclose(found["shap"], terms)
    np.testing.assert_allclose(found["integrated_gradients"], terms)
    np.testing.assert_allclose(found["gradient"], np.tile(LINEAR.coef_, (6, 1)))


def test_an_explainer_of_probabilities_that_ignores_predict_still_runs():
    def in_probability(predict, rows, background):
        explainer = shap.TreeExplainer(BOOSTER, background, model_output="probability")
        return explainer.shap_values(rows)

    score = compared(BOOSTER, in_probability).scores.loc["in_probability"]
    assert score["faithfulness"] > 0.9 and 'output="probability"' in score["note"]


def test_an_explainer_that_needs_probabilities_gets_them():
    def of_logits(predict, rows, background):
        return logit(output_itself(predict, rows, background))

    result = compared(BOOSTER, of_logits).explanations
    assert (result.unit, result.errors) == ("probability", {})


@pytest.mark.parametrize(
    ("model", "explainer", "sizes"),
    [
        (LINEAR, "shap", (200, 1_000)),
        (LINEAR, output_itself, (20, 10)),
        (LINEAR.predict_proba, "random", (20, 10)),
    ],
)
def test_the_default_sizes_go_by_the_model(model, explainer, sizes):
    result = compared(model, explainer, n_rows=None, background=None).explanations
    assert (len(result.rows), result.n_background) == sizes


def test_trees_with_many_leaves_get_smaller_sizes():
    forest = ExtraTreesRegressor(18, random_state=0).fit(X, X.a)
    result = compared(forest, "random", n_rows=2, background=None).explanations
    assert (result.exact, result.n_background) == (True, 100)


def test_fronts_are_searched_for_the_rows_asked_for():
    result = compared(LINEAR, "mofae", "shap", front_rows=2).explanations
    assert [front.row for front in result.fronts] == list(result.rows[:2])


def test_a_structure_that_fails_later_gives_way_to_model_calls(monkeypatch):
    def refuse(*arguments):
        raise NotApplicable("a row differs")

    monkeypatch.setattr("trustmo.explain.structure.linear.LinearValues.mean_drops", refuse)
    result = compared(LINEAR, "shap", n_rows=None, background=None).explanations
    assert (result.exact, result.inexact_because) == (False, "a row differs")
    assert result.n_background == 10 and result.scores.loc["shap", "faithfulness"] > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "probability"}, "gives no probabilities"),
        ({"output": "odds"}, "output"),
        ({"front_rows": 0}, "front_rows"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(tm.InputError, match=message):
        compared(LinearRegression().fit(X, X.a), "shap", **options)
