"""Explainers that bypass `predict`, and so are not told which class is explained."""

import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.ensemble import RandomForestClassifier

import trustmo as tm

X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
TWO = np.where(X.a - X.b / 2 > 0, "yes", "no")
THREE = X[["a", "b", "c"]].idxmax(axis=1)


def forest(y):
    return RandomForestClassifier(10, max_depth=4, random_state=0).fit(X, y)


def tree_shap(model, pick):
    def explain(predict, rows, background):
        values = shap.TreeExplainer(model, background).shap_values(rows, check_additivity=False)
        return pick(values, model.predict_proba(rows).argmax(axis=1))

    return explain


def compared(model, picks, **options):
    explainers = {name: tree_shap(model, pick) for name, pick in picks.items()}
    return tm.compare_explainers(
        model, X, explainers=explainers, n_rows=6, diversity_rows=0, **options
    )


PICKS = {
    "first": lambda values, _: values[..., 0],
    "second": lambda values, _: values[..., 1],
    "every": lambda values, _: values,
    "predicted": lambda values, own: values[np.arange(len(own)), :, own],
}


def test_of_two_classes_any_way_of_explaining_scores_as_with_a_target():
    model = forest(TWO)
    named = compared(model, PICKS, target="yes").scores["faithfulness"]
    assert named["second"] > 0.9 and named["first"] == pytest.approx(-named["second"])
    found = compared(model, PICKS)
    np.testing.assert_allclose(found.scores.loc[list(PICKS), "faithfulness"], named["second"])
    notes = {score.method: score.note for score in found.explanations.method_scores}
    assert "“no”" in notes["first"] and "“yes”" in notes["second"]
    assert notes["every"] == notes["predicted"] == ""


def test_of_three_classes_the_comparison_follows_the_explainers_class():
    model, picks = forest(THREE), {name: PICKS[name] for name in ("second", "first", "every")}
    found, named = compared(model, picks), compared(model, picks, target="b")
    assert found.explanations.explained == "the probability of “b”"
    kept = ["second", "every"]
    pd.testing.assert_frame_equal(
        found.scores.loc[kept, :"deletion"], named.scores.loc[kept, :"deletion"]
    )
    assert "Pass target='a'" in found.explanations.errors["first"]


def test_an_explainer_of_each_rows_own_class_is_left_as_it_is():
    found = compared(forest(THREE), {"predicted": PICKS["predicted"]})
    assert found.explanations.explained == "the probability of the predicted class"
    assert found.scores.loc["predicted", "faithfulness"] > 0.9
