"""Inputs on which shap and lime are known to go wrong when they are called plainly."""

import numpy as np
import pandas as pd
import pytest
from lime.lime_tabular import LimeTabularExplainer
from sklearn.linear_model import RidgeClassifier

import trustmo as tm
from trustmo.explain.context import ExplanationContext
from trustmo.explain.methods.tabular_lime import N_SAMPLES, local_weights
from trustmo.explain.selection import build_methods
from trustmo.models.wrapping import wrap_model

ALL = ["shap", "lime", "gradient", "gradient_x_input", "integrated_gradients", "smoothgrad"]


def explainer(name, model, table, background=10, task=None):
    context = ExplanationContext.of(wrap_model(model, table, task=task), table, background, None, 0)
    return build_methods({name: None}, context).baselines[name]


@pytest.mark.parametrize(("name", "tolerance"), [("shap", 1e-9), ("lime", 0.02)])
def test_no_feature_is_cut_off(name, tolerance):
    weights, table = np.arange(1.0, 16), pd.DataFrame(np.ones((3, 15)))
    explain = explainer(name, lambda X: X @ weights, table, np.zeros((1, 15)), "regression")
    np.testing.assert_allclose(explain(table.head(1), 0, 0)[0], weights, rtol=tolerance)


@pytest.mark.parametrize("name", [*ALL, "random"])
def test_a_row_is_explained_the_same_in_any_company(name, loans, lender):
    X, _ = loans
    explain = explainer(name, lender, X)
    together, alone = explain(X.iloc[[5, 0, 7, 0]], 1, 3), explain(X.iloc[[0]], 1, 3)
    assert together.shape == (4, X.shape[1])
    np.testing.assert_allclose(together[[1, 3]], np.vstack([alone, alone]), atol=1e-12)


@pytest.mark.parametrize("name", ALL)
def test_a_constant_column_gets_nothing(name, loans, lender):
    X, _ = loans
    values = explainer(name, lender, X)(X.head(3), 1, 0)
    assert (values[:, X.columns.get_loc("branch")] == 0).all()
    assert values.any(axis=1).all()


@pytest.mark.parametrize("name", ["shap", "lime"])
def test_missing_is_a_state_of_its_own(name):
    table = pd.DataFrame({"x": np.arange(40.0), "z": np.arange(40.0) % 3})
    explain = explainer(name, lambda X: X.x.fillna(-50), table, task="regression")
    assert explain(pd.DataFrame({"x": [np.nan], "z": [1.0]}), 0, 0)[0, 0] < -50


def test_values_that_are_merely_close_still_count():
    table = pd.DataFrame({"time": 1.7e9 + np.arange(20.0), "z": np.arange(20.0)})
    explain = explainer("shap", lambda X: X.time - 1.7e9, table, table.head(1), "regression")
    np.testing.assert_allclose(explain(table.tail(1), 0, 0), [[19, 0]], atol=1e-9)


def test_an_own_explainer_may_sort_its_rows():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc"))
    model = RidgeClassifier().fit(X, X.a > X.b)

    def exact(predict, rows, background):
        return ((rows - background.mean()) * model.coef_.ravel()).sort_values("c")

    options = {"explainers": [exact], "n_rows": 4, "diversity_rows": 0}
    scores = tm.compare_explainers(model, X, target=True, **options).scores
    assert scores.loc["exact", "faithfulness"] == pytest.approx(1)


def test_lime_gives_the_packages_weights_on_the_packages_samples():
    states = np.random.default_rng(0).integers(4, size=(50, 6)).astype(float)
    seen = []

    def predict(sampled):
        seen.append((sampled == states[0], np.sin(sampled @ np.arange(6))))
        return seen[-1][1]

    peer = LimeTabularExplainer(
        states,
        "regression",
        categorical_features=range(6),
        discretize_continuous=False,
        random_state=0,
    ).explain_instance(states[0], predict, num_features=6)
    assert len(seen[0][1]) == N_SAMPLES
    weights = [weight for _, weight in sorted(peer.local_exp[1])]
    np.testing.assert_allclose(local_weights(*seen[0]), weights, atol=1e-10)


def test_lime_samples_and_bins_as_the_package_does():
    """Each row is in the background, so both draw from about the same quartiles."""
    table = pd.DataFrame(np.random.default_rng(0).uniform(size=(400, 3)), columns=list("abc"))

    def model(rows):
        return np.asarray(rows) @ [4, -2, 1]

    ours = explainer("lime", model, table, table, "regression")(table.head(3), 0, 0)
    peer = LimeTabularExplainer(table.to_numpy(), "regression", random_state=0)
    for row, own in zip(table.to_numpy(), ours, strict=False):
        weights = [weight for _, weight in sorted(peer.explain_instance(row, model).local_exp[1])]
        np.testing.assert_allclose(own, weights, atol=0.15)
