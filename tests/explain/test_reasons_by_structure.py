"""Reason codes of trees and linear models, and groups of columns."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import trustmo as tm

WEIGHTS = np.array([1, 0.9, 0.8, 0.7, 0.5, -0.4])
NAMES = ["pay_1", "pay_2", "pay_3", "pay_4", "income", "debt"]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(1_500, 6)), columns=NAMES)
Y = (X @ WEIGHTS > 0).astype(int)
PAY = {"Payment history": NAMES[:4]}


@pytest.fixture(scope="module")
def model():
    fitted = LogisticRegression().fit(X, Y)
    fitted.coef_, fitted.intercept_ = WEIGHTS[None], np.zeros(1)
    return fitted


def true_effects(reference=X):
    return ((X - reference.mean()) * WEIGHTS)[Y == 0]


@pytest.mark.parametrize("seed", [0, 1])
def test_the_whole_reference_group_is_the_background(model, seed):
    codes = tm.reason_codes(model, X, X, random_state=seed)
    pd.testing.assert_frame_equal(codes.effects, true_effects(), atol=1e-9)
    assert (codes.exact, codes.units, codes.note) == (True, "log-odds", "")
    stability = codes.table.set_index("share")["stability"]
    assert stability[stability.index > 0.3].min() > stability.min()


def test_so_is_the_whole_group_near_the_cut_off(model):
    scores = (X @ WEIGHTS)[Y == 1]
    near = X.loc[scores.nsmallest(round(len(scores) / 10)).index]
    codes = tm.reason_codes(model, X, X, reference="near_cutoff")
    pd.testing.assert_frame_equal(codes.effects, true_effects(near), atol=1e-9)


def test_another_size_of_background_is_honoured(model):
    codes = tm.reason_codes(model, X, X, background=1)
    donor = X.loc[codes.effects.index[0]] - codes.effects.iloc[0] / WEIGHTS
    assert np.isclose(X, donor).all(axis=1).sum() == 1


def test_trees_agree_with_calling_them_on_every_subset():
    table, y = X.head(100), Y.head(100)
    trees = HistGradientBoostingClassifier(max_iter=8, min_samples_leaf=5).fit(table, y)
    exact, called = (
        tm.reason_codes(each, table.head(12), table, favorable_label=1, stability_runs=0)
        for each in (trees, lambda rows: trees.predict_proba(rows)[:, 1])
    )
    assert exact.exact and not called.exact and exact.units == called.units
    pd.testing.assert_frame_equal(exact.effects, called.effects, atol=1e-6)


def test_a_tree_of_votes_is_explained_in_probability():
    stump = DecisionTreeClassifier(max_depth=1).fit(X, X.income > 0)
    codes = tm.reason_codes(stump, X, X, favorable_label=True)
    assert codes.units == "probability" and set(codes.table["feature"]) == {"income"}
    np.testing.assert_allclose(codes.effects["income"], -(X.income > 0).mean())


def test_a_column_that_only_raises_a_rival_class_is_a_reason():
    rival = LogisticRegression().fit(X, np.arange(len(X)) % 3)
    rival.coef_, rival.intercept_ = np.zeros((3, 6)), np.array([1.0, 0, 0])
    rival.coef_[2, 5] = 3
    codes = tm.reason_codes(rival, X.nlargest(2, "debt"), X, favorable_label=0, stability_runs=0)
    assert codes.table["feature"].tolist() == ["debt", "debt"]
    assert not codes.exact and "more than two classes" in repr(codes)


def test_a_row_that_the_structure_gets_wrong_brings_model_calls(model):
    class Overruled(LogisticRegression):
        def decision_function(self, rows):
            return super().decision_function(rows) - 50 * (np.asarray(rows)[:, 4] == 0.125)

    overruled = Overruled()
    vars(overruled).update(vars(model))
    person = pd.DataFrame([[1, 1, 1, 1, 0.125, 0]], columns=NAMES, dtype=float)
    with warnings.catch_warnings(action="ignore"):
        codes = tm.reason_codes(overruled, person, X, stability_runs=0)
    assert codes.table["feature"][0] == "income" and not codes.exact and codes.note


@pytest.mark.parametrize("called", [False, True])
def test_a_group_is_one_reason_with_its_columns_summed(model, called):
    table = X.head(100)
    own = (lambda rows: expit(rows @ WEIGHTS)) if called else model
    codes = tm.reason_codes(own, table, table, favorable_label=1, feature_groups=PAY)
    effects = true_effects(table).loc[:99]
    assert list(codes.effects) == ["Payment history", "income", "debt"]
    np.testing.assert_allclose(codes.effects["Payment history"], effects[NAMES[:4]].sum(axis=1))
    assert not codes.table.duplicated(["row", "feature"]).any()
    assert codes.summary.index[0] == "Payment history"


def test_a_group_is_worded_from_all_its_values(model):
    person = pd.DataFrame([[-2, -1.5, 1, 1, 1, -1]], columns=NAMES) - [0, 0, 0, 0, 0.5, 0]
    codes = tm.reason_codes(model, person, X, feature_groups={"Late": ["pay_2", "pay_1"]})
    (line,) = codes.table.itertuples()
    assert (line.feature, line.value) == ("Late", "pay_2 = -1.5, pay_1 = -2")
    assert line.reason == f"Late ({line.value}) scores below the average of all applicants"
    assert codes.reworded({"Late": "See {value}"}).table.reason[0] == f"See {line.value}"
    assert codes.reworded({"Late": lambda own: min(own, key=own.get)}).table.reason[0] == "pay_1"
    with pytest.raises(tm.InputError, match="'pay_1' is a part of 'Late'"):
        codes.reworded({"pay_1": "Late"})


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ({"A": ["pay1"]}, "Did you mean 'pay_1'"),
        ({"A": ["pay_1", "pay_1"]}, "twice in 'A'"),
        ({"A": ["pay_1"], "B": ["pay_1"]}, "in both 'A' and 'B'"),
        ({"debt": ["pay_1"]}, "also the name of a column"),
        ({"A": []}, "has no columns"),
        ({"A": "pay_1"}, "must be a list of columns"),
        ({1: ["pay_1"]}, "must be text"),
        (["pay_1"], "must map names"),
    ],
)
def test_bad_groups_are_named(model, groups, message):
    with pytest.raises((tm.InputError, tm.InputTypeError), match=message):
        tm.reason_codes(model, X.head(2), X, feature_groups=groups)


def test_an_audit_sums_up_every_declined_row(model):
    options = {"explainers": [], "reliance": False, "reason_codes": True, "feature_groups": PAY}
    summary = tm.audit(model, X, sensitive_features=X.debt > 0, **options).record.reasons
    assert summary.exact and summary.n_explained == summary.n_declined == (Y == 0).sum()
    effects = true_effects()
    first = effects[NAMES[:4]].sum(axis=1) < effects[NAMES[4:]].min(axis=1).clip(upper=0)
    assert summary.shares[0].first == pytest.approx(first.mean())


def test_a_large_forest_gets_fewer_rows(monkeypatch):
    monkeypatch.setattr("trustmo.explain.structure.costs._EXPLAINED", 8 * 300)
    tree = DecisionTreeClassifier(max_leaf_nodes=8).fit(X, Y)
    found = tm.audit(tree, X, sensitive_features=Y, explainers=[], reason_codes=True).record
    assert found.reasons.n_explained == found.reliance.n_background == 300
