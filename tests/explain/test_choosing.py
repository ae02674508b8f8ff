import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import trustmo as tm

WEIGHTS = np.array([8, -4, 1, 0.5, 0.4, 0.3, 0.3, 0.2])
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 8)), columns=list("abcdefgh"))


def linear(X):
    return X @ WEIGHTS


def exact(predict, rows, background):
    return (rows - background.mean()) * WEIGHTS


def backwards(predict, rows, background):
    return -exact(predict, rows, background)


def poor_above_zero(predict, rows, background):
    return exact(predict, rows, background).mul(np.where(rows.h > 0, -1, 1), axis=0)


def compared(*explainers, **options):
    return tm.compare_explainers(linear, TABLE, explainers=explainers, diversity_rows=0, **options)


@pytest.fixture(scope="module")
def rivals():
    return compared("shap", backwards, poor_above_zero, sensitive_features=TABLE.h > 0)


def test_paired_tests_match_scipy_and_statsmodels(rivals):
    scores = rivals.explanations.row_scores.pivot(index="row", columns="method", values="deletion")
    tests = rivals.paired_tests.query("quality == 'deletion'")
    peers = [stats.ttest_rel(scores[row.first], scores[row.second]) for row in tests.itertuples()]
    adjusted = multipletests([peer.pvalue for peer in peers], method="holm")[1]
    np.testing.assert_allclose(tests["p_value"], adjusted)
    ends = [peer.confidence_interval() for peer in peers]
    np.testing.assert_allclose(tests[["difference_low", "difference_high"]], ends)


def test_shap_is_recommended_when_it_wins(rivals):
    assert rivals.recommendation.method == "shap"
    assert "SHAP is the most faithful" in str(rivals) and "Use SHAP" in rivals.to_html()


def test_a_much_shorter_method_is_recommended_with_its_price():
    def sharp(predict, rows, background):
        effects = exact(predict, rows, background)
        return effects * effects.abs() ** 0.25

    advice = compared("shap", sharp, n_rows=12).recommendation
    assert advice.method == "sharp" and "SHAP is the most faithful" in advice.detail


def test_no_method_is_recommended_when_none_is_faithful():
    assert compared(backwards, n_rows=4).recommendation.method is None


def test_one_explanation_by_two_routes_does_not_differ():
    same = compared("shap", exact, n_rows=5)
    tests = same.paired_tests.query("first == 'shap' and second == 'exact'")
    assert (tests["p_value"] == 1).all()
    assert same.agreement[["cosine", "same_top_feature"]].to_numpy() == pytest.approx(1)


def test_opposite_methods_have_a_cosine_of_minus_one(rivals):
    pair = rivals.agreement.set_index(["first", "second"]).loc["shap", "backwards"]
    assert pair["cosine"] == pytest.approx(-1)


def test_a_group_that_is_explained_worse_is_found(rivals):
    table = rivals.by_group.query("method == 'poor_above_zero' and quality == 'faithfulness'")
    assert table["value"].tolist() == pytest.approx([1, -1]) and table["n"].sum() == 20
    gaps = [found for found in rivals.findings if found.code == "explanations.group_gap"]
    assert [gap.title for gap in gaps] == ["poor_above_zero explains the group “True” less well"]


def test_cost_counts_the_rows_that_the_model_is_given():
    def thrice(predict, rows, background):
        return rows * (predict(rows) + predict(rows) + predict(rows))[:, None]

    cost = compared(thrice, n_rows=3).cost
    assert cost["model_calls"].to_dict() == {"thrice": 3, "random": 0}
    assert (cost["seconds"] > 0).all()
