"""The checks against a known truth and a randomised model, and worst-case sensitivity."""

import numpy as np
import pandas as pd
import pytest

import trustmo as tm
from trustmo.explain.additive import Additive
from trustmo.explain.quality import worst_sensitivity

X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 5)), columns=list("abcde"))
WEIGHTS = np.array([3, -2, 1, -1, 0.5])


def occlusion(predict, rows, background):
    changed = {name: rows.assign(**{name: background[name].mean()}) for name in rows}
    return pd.DataFrame({name: predict(rows) - predict(changed[name]) for name in rows})


def only_amounts(predict, rows, background):
    """Works on the real model alone."""
    np.testing.assert_allclose(predict(rows), rows @ WEIGHTS)
    return rows


@pytest.fixture(scope="module")
def result():
    unseeded = np.random.default_rng(0)
    explainers = {
        "occlusion": occlusion,
        "backwards": lambda *given: -occlusion(*given),
        "blind": lambda predict, rows, background: rows - background.mean(),
        "scaled": lambda predict, rows, background: rows * predict(rows)[:, None],
        "noise": lambda predict, rows, _: unseeded.normal(
            predict(rows)[:, None] * 0, 1, rows.shape
        ),
        "own_copy": lambda predict, rows, background: (rows - background.mean()) * WEIGHTS,
        "fussy": only_amounts,
    }
    return tm.compare_explainers(
        lambda rows: rows @ WEIGHTS, X, explainers=["shap", explainers], diversity_rows=0
    )


def test_a_method_that_ignores_the_model_fails(result):
    status = result.sanity_checks["randomized_status"]
    assert set(status[["shap", "occlusion"]]) == {"pass"}
    assert set(status[["blind", "scaled", "random"]]) == {"fail"}
    warned = [each.title for each in result.findings if each.code == "explanations.ignores_model"]
    assert [title.split()[0] for title in warned] == ["blind", "scaled"]


def test_changing_by_itself_is_no_pass(result):
    assert result.sanity_checks.loc["noise", "randomized_status"] != "pass"


def test_a_check_that_cannot_run_says_why(result):
    checks = result.sanity_checks.loc[["own_copy", "fussy"]]
    assert (
        set(checks["randomized_status"]) == {"undefined"} and checks["truth_agreement"].isna().all()
    )
    assert "never calls predict" in checks.loc["own_copy", "randomized_note"]
    assert "AssertionError" in checks.loc["fussy", "truth_note"]


def test_agreement_with_the_truth_tells_right_from_wrong(result):
    agreement = result.sanity_checks["truth_agreement"]
    assert agreement[["shap", "occlusion", "backwards"]].tolist() == pytest.approx([1, 1, -1])
    assert abs(agreement["random"]) < 0.4


def test_with_one_feature_no_method_can_fail():
    found = tm.compare_explainers(lambda X: 2 * X.a, X[["a"]], explainers="shap", diversity_rows=0)
    assert set(found.sanity_checks["randomized_status"]) == {"undefined"}


@pytest.mark.parametrize("trees", [False, True])
def test_the_truth_is_the_mean_effect_of_replacing_a_column(loans, trees):
    data, y = loans
    stand_in = Additive.fitted(data, (y == "yes").to_numpy(float), trees, 0)
    row, background = data.iloc[[0] * 30], data.tail(30).set_axis(data.index[[0] * 30])
    mixed = [row.assign(**{name: background[name]}) for name in data]
    effects = [(stand_in.model.outputs(row) - stand_in.model.outputs(m)).mean() for m in mixed]
    np.testing.assert_allclose(stand_in.truth(row.head(1), background)[0], effects, atol=1e-12)
    assert np.count_nonzero(np.round(effects, 9)) == 4


def test_the_worst_case_is_the_steepest_neighbour(result):
    near = np.array([[1.0, 0], [0, 5], [-1, 0], [0, 1]])
    worst = worst_sensitivity(np.array([2.0, 0]), near, np.array([1, 0.5, 4, np.inf]))
    assert worst == pytest.approx(2**0.5 / 0.5)
    assert (result.sanity_checks.eval("worst_sensitivity > sensitivity")).all()
