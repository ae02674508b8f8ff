"""Exact attributions of trees, against brute force over each library's own raw predictions."""

import math
import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import ensemble
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import trustmo as tm
from trustmo.explain.structure.build import value_function
from trustmo.explain.structure.trees import values as tree_values
from trustmo.explain.structure.trees.readers import base
from trustmo.explain.subsets import is_exact
from trustmo.models.model import rows_predicted
from trustmo.models.wrapping import wrap_model

pytestmark = pytest.mark.filterwarnings(
    "ignore:X does not have valid feature names",
    "ignore:The argument .eval_set",
    "error:The attributions are estimates",
)

N = 400
LEVELS = [f"level {i}" for i in range(40)]


@cache
def data(form="numeric"):
    """Thresholds often fall on values that float32 cannot hold, or on the values themselves."""
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=N).round(1), rng.integers(-2, 3, N), rng.integers(0, 40, N)
    d = rng.integers(0, 3, N)
    X = pd.DataFrame({"a": a, "b": b / 10, "c": c, "d": d, "unused": 1.0})
    amount = a * (b > 0) + b / 2 + 2 * (c % 3 == 0) * (a < 0.5) + (d == 1) * (1 + a)
    if form != "numeric":
        for name, effect in (("a", 2), ("b", -2)):
            gaps = rng.random(N) < 0.2
            X.loc[gaps, name] = np.nan
            amount = amount + effect * gaps
    if form in ("categorical", "text", "strings"):
        X["c"] = pd.Categorical.from_codes(np.where(c % 9 == 3, -1, c), LEVELS)
        X["d"] = pd.Categorical.from_codes(d, ["z", "x", "y"])
    if form in ("text", "strings"):
        X = X.astype({"c": object, "d": object}).fillna({"c": "none"} if form == "strings" else {})
    return X, amount + rng.normal(0, 0.1, N)


def outcome(amount, task):
    if task in (2, 3):
        return pd.qcut(amount, task, labels=False)
    return np.exp(amount / 2) if task == "positive" else amount


def trees_of(library, task, **options):
    kind = "Classifier" if task in (2, 3) else "Regressor"
    module, name, defaults = {
        "lgb": (lightgbm, "LGBM", {"n_estimators": 8, "min_child_samples": 5, "verbose": -1}),
        "xgb": (xgboost, "XGB", {"n_estimators": 8, "max_depth": 4, "enable_categorical": True}),
        "cat": (catboost, "CatBoost", {"iterations": 10, "depth": 4, "verbose": 0}),
        "hist": (ensemble, "HistGradientBoosting", {"max_iter": 6, "min_samples_leaf": 5}),
        "gb": (ensemble, "GradientBoosting", {"n_estimators": 6}),
        "forest": (ensemble, "RandomForest", {"n_estimators": 4}),
        "extra": (ensemble, "ExtraTrees", {"n_estimators": 4}),
        "bag": (ensemble, "Bagging", {"n_estimators": 4, "max_features": 3}),
        "tree": (sys.modules["sklearn.tree"], "DecisionTree", {}),
    }[library]
    defaults |= {
        "lgb": {"n_jobs": 1, "min_data_per_group": 3, "cat_smooth": 1},
        "xgb": {"n_jobs": 1},
        "cat": {"thread_count": 1, "allow_writing_files": False, "max_ctr_complexity": 1},
    }.get(library, {})
    return getattr(module, name + kind)(random_state=0, **defaults | options)


def raw(library, model, X):
    """`[row, output]`, from the library alone."""
    if hasattr(model, "steps"):
        return raw(library, model[-1], model[:-1].transform(X))
    if library == "lgb":
        found = model.predict(X, raw_score=True)
    elif library == "xgb":
        found = model.predict(X, output_margin=True)
    elif library == "cat":
        found = model.predict(X, prediction_type="RawFormulaVal")
    else:
        names = ("decision_function", "predict_proba", "predict")
        found = next(getattr(model, name) for name in names if hasattr(model, name))(X)
    return np.asarray(found, float).reshape(X.shape[0], -1)


def all_masks(n_features):
    return (np.arange(2**n_features)[:, None] >> np.arange(n_features)) % 2 == 1


def brute_force(predict, rows, background, masks=None):
    """`[row, mask, output]`: the mean output with each mask's features removed."""
    masks = all_masks(rows.shape[1]) if masks is None else masks
    row, mask, donor = np.indices((len(rows), len(masks), len(background))).reshape(3, -1)
    source = np.where(masks[mask], len(rows) + donor[:, None], row[:, None])
    both = pd.concat([rows, background])
    mixed = {n: both[n].iloc[source[:, j]].reset_index(drop=True) for j, n in enumerate(both)}
    found = np.asarray(predict(pd.DataFrame(mixed)), float)
    return found.reshape(len(rows), len(masks), len(background), -1).mean(axis=2)


def shapley(values):
    """`[row, feature]` from the `[row, mask]` of all masks."""
    d = int(math.log2(values.shape[1]))
    masks, weights = all_masks(d), np.array([1 / (d * math.comb(d - 1, k)) for k in range(d)])
    return np.column_stack(
        [(values[:, ~m] - values[:, m]) @ weights[masks[~m].sum(axis=1)] for m in masks.T]
    )


def assert_exact(model, predict, rows, background, unit=None, given=lambda X: X):
    """Of the last class, or of the amount."""
    values = brute_force(predict, rows, background)
    target = 2 if values.shape[2] == 3 else None
    explainer = tm.Explainer(model, given(background), target=target, n_jobs=1)
    assert explainer.exact, explainer.note
    found, values = explainer.explain(given(rows)), values[..., -1]
    close = partial(np.testing.assert_allclose, rtol=0, atol=1e-6 * np.abs(values).max())
    close(found.values, shapley(values))
    close(found.outputs, values[:, 0])
    close(found.base_values, values[:, -1])
    assert found.exact
    assert unit in (None, found.unit)
    return found.values


class Case(NamedTuple):
    library: str
    task: Any = "amount"
    form: str = "missing"
    options: dict[str, Any] = {}
    unit: str | None = None
    # From the library's raw score to the unit.
    convert: Callable[[Any], Any] = np.asarray

    def fitted(self):
        X, amount = data(self.form)
        model = trees_of(self.library, self.task, **self.options)
        if self.form == "text":
            model = one_hot(model, dense=self.library == "hist")
        return model.fit(X, outcome(amount, self.task)), X


def one_hot(model, dense=False):
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["d", "c"]),
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["b", "a"]),
        remainder="passthrough",
        sparse_threshold=0 if dense else 1,
    )
    return make_pipeline(encode, model)


def usual_unit(library, task):
    if task == "amount":
        return "value"
    if library in ("forest", "extra", "bag", "tree"):
        return "probability"
    return "log-odds" if task == 2 else "margin"


def twice(scores):
    return 2 * scores


CATS = {"cat_features": ["c", "d"]}
FORMS = {"gb": "numeric", "lgb": "categorical", "xgb": "categorical", "hist": "categorical"}
LIBRARIES = ("lgb", "xgb", "cat", "hist", "gb", "forest", "extra", "bag", "tree")
CASES = [
    *(
        Case(library, task, FORMS.get(library, "missing"), unit=usual_unit(library, task))
        for library in LIBRARIES
        for task in ("amount", 2, 3)
    ),
    *(Case(library, 2, "text") for library in LIBRARIES),
    *(Case(library, 2, "numeric") for library in ("lgb", "xgb", "cat", "hist", "forest")),
    Case("lgb", options={"zero_as_missing": True}),
    Case("lgb", options={"use_missing": False}),
    Case("lgb", 2, options={"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0}),
    Case("lgb", 2, options={"sigmoid": 2}, unit="log-odds", convert=twice),
    Case("lgb", 3, options={"objective": "multiclassova"}, unit="margin"),
    Case(
        "lgb", 3, options={"boosting_type": "rf", "colsample_bytree": 0.6}, convert=lambda s: s / 8
    ),
    Case("lgb", "positive", options={"objective": "tweedie"}, unit="margin"),
    Case("lgb", options={"reg_sqrt": True}, unit="margin"),
    Case("lgb", form="categorical", options={"max_cat_to_onehot": 50}),
    Case("lgb", options={"num_leaves": 2}),
    Case("xgb", options={"missing": 0}),
    Case("xgb", options={"max_depth": 1, "base_score": 7}),
    Case("xgb", options={"tree_method": "exact", "gamma": 5, "enable_categorical": False}),
    Case("xgb", form="categorical", options={"max_cat_to_onehot": 50}),
    Case("xgb", 2, options={"booster": "dart", "rate_drop": 0.5, "base_score": 0.2}),
    Case("xgb", 3, options={"num_parallel_tree": 2, "subsample": 0.6}),
    Case("xgb", 3, options={"objective": "multi:softmax"}),
    Case("xgb", 2, options={"objective": "binary:logitraw"}, unit="log-odds"),
    Case("xgb", 2, options={"objective": "binary:hinge"}, unit="margin"),
    Case("xgb", "positive", options={"objective": "count:poisson"}, unit="margin"),
    Case("cat", options={"nan_mode": "Max"}),
    Case("cat", 2, "strings", CATS),
    Case("cat", 3, "strings", CATS | {"one_hot_max_size": 4}),
    Case("cat", 3, options={"grow_policy": "Lossguide"}),
    Case("cat", options={"grow_policy": "Depthwise"}),
    Case("cat", 3, options={"loss_function": "MultiClassOneVsAll"}),
    Case("cat", 2, options={"loss_function": "MultiClass"}, unit="log-odds", convert=np.diff),
    Case("cat", "positive", options={"loss_function": "Poisson"}, unit="margin"),
    Case("hist", "positive", options={"loss": "poisson"}, unit="margin", convert=np.log),
    Case("hist", options={"early_stopping": True, "tol": 0.2, "max_iter": 50}),
    Case("gb", 2, "numeric", {"loss": "exponential"}, "log-odds", twice),
    Case("gb", form="numeric", options={"init": "zero"}),
    Case("gb", form="numeric", options={"loss": "quantile", "n_iter_no_change": 1, "tol": 0.1}),
    Case("bag", 3, options={"max_samples": 3, "n_estimators": 12}),
]


def name_of(case):
    return "-".join(map(str, [*case[:3], *case.options]))


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_shapley_values_equal_brute_force(case):
    model, X = case.fitted()
    rows = X[:10].assign(unused=np.arange(10.0))
    values = assert_exact(
        model, lambda X: case.convert(raw(case.library, model, X)), rows, X[10:16], case.unit
    )
    assert values.any(axis=None)
    assert not values["unused"].any()
    # Every row is checked against the model, which reaches the leaves that ten rows do not.
    assert tm.Explainer(model, X, n_jobs=1).exact


@pytest.mark.parametrize("library", ["lgb", "xgb", "hist"])
def test_levels_in_another_order_or_never_seen(library):
    model, X = Case(library, 2, "categorical").fitted()
    # XGBoost itself refuses a new level, or takes it for another.
    new = [] if library == "xgb" else ["new"]
    X = X.assign(c=X["c"].cat.set_categories([*new, *LEVELS[::-1]]))
    X.loc[[0, 1, 10], "c"] = X["c"].cat.categories[0]
    assert_exact(model, partial(raw, library, model), X[:10], X[10:16])


def test_catboost_with_a_level_never_seen():
    model, X = Case("cat", 2, "strings", CATS | {"one_hot_max_size": 4}).fitted()
    rows = X[:8].assign(c=["new", *X["c"][1:8]], d=[*X["d"][:7], "new"])
    assert_exact(model, partial(raw, "cat", model), rows, X[10:16])


def test_lightgbm_with_categories_given_as_numbers():
    X, amount = data()
    model = trees_of("lgb", "amount").fit(X.to_numpy(), amount, categorical_feature=[2, 3])
    rows = X[:6].assign(c=[-1, -0.5, 3.7, 500, np.nan, 39])
    assert_exact(model, lambda X: model.predict(X.to_numpy()), rows, X[10:16], given=np.asarray)


@pytest.mark.parametrize("library", ["lgb", "xgb", "cat", "forest", "gb"])
def test_sparse_matrices(library):
    X, amount = data()
    model = trees_of(library, 2).fit(sparse.csr_matrix(X.to_numpy()), outcome(amount, 2))

    def given(X):
        return sparse.csr_matrix(X.to_numpy())

    assert_exact(model, lambda X: raw(library, model, given(X)), X[:10], X[10:16], given=given)


@pytest.mark.parametrize(
    ("library", "suffix"), [("lgb", "txt"), ("xgb", "json"), ("xgb", "ubj"), ("cat", "cbm")]
)
def test_early_stopping_in_estimators_boosters_and_files(library, suffix, tmp_path):
    X, amount = data("strings" if library == "cat" else "categorical")
    y, options = outcome(amount, 3), CATS if library == "cat" else {}
    model = trees_of(library, 3, early_stopping_rounds=3, learning_rate=0.6, **options)
    # Half of the labels to stop on are wrong, so the best round comes early.
    model.fit(X, y, eval_set=[(X[:100], (y[:100] + np.arange(100) % 2) % 3)])
    booster = getattr(model, "booster_", None) or getattr(model, "get_booster", lambda: model)()
    assert (model.best_iteration if library == "xgb" else model.best_iteration_) < 5
    booster.save_model(file := str(tmp_path / f"model.{suffix}"))
    for form in (model, booster, file):
        assert_exact(form, partial(raw, library, model), X[:4], X[10:14], "margin")


def test_a_lightgbm_booster_that_keeps_the_rounds_after_its_best():
    model, X = Case("lgb").fitted()
    booster = model.booster_
    booster.best_iteration = 3
    assert_exact(booster, partial(booster.predict, num_iteration=3), X[:4], X[10:14], "value")


def test_a_search_around_a_pipeline_that_gives_categoricals():
    X, amount = data("text")
    kinds = {name: data("categorical")[0][name].dtype for name in ("c", "d")}
    steps = make_pipeline(FunctionTransformer(lambda X: X.astype(kinds)), trees_of("lgb", "amount"))
    model = GridSearchCV(steps, {}, cv=2).fit(X, amount)
    assert_exact(model, model.predict, X[:6], X[10:16])


class Flags(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.column_stack([X["b"], X["c"] % 3 == 0, X["a"] > 0.5, X["d"] == 1])


def test_an_input_that_is_constant_on_the_background_gets_its_owner():
    X, amount = data()
    model = make_pipeline(Flags(), trees_of("forest", "amount")).fit(X, amount)
    values = assert_exact(model, model.predict, X[X["a"] > 0.5][:6], X[X["a"] < 0][:6])
    assert values["a"].all()


@pytest.mark.parametrize("library", ["lgb", "xgb", "hist", "gb", "forest", "cat"])
def test_shapley_values_equal_those_of_shap(library):
    import shap

    # Whole numbers, since shap rounds thresholds in its own way.
    X, amount = data()
    X = (X * 10).round()
    model = trees_of(
        library, "amount", **({"enable_categorical": False} if library == "xgb" else {})
    )
    model.fit(X, amount)
    theirs = shap.TreeExplainer(model, X[:50], feature_perturbation="interventional")
    found = tm.Explainer(model, X[:50]).explain(X[50:90])
    np.testing.assert_allclose(found.values, theirs.shap_values(X[50:90]), atol=1e-5)


def values_of(model, background, **options):
    return value_function(wrap_model(model, background), background, None, 0, **options)


@pytest.mark.parametrize(("library", "task"), [("lgb", 2), ("xgb", 3), ("forest", 2)])
def test_drops_and_least_squares_equal_brute_force(library, task):
    model, X = Case(library, task, "text").fitted()
    rows, targets, masks = X[:6], np.arange(6) % task, all_masks(5)
    values = values_of(model, X[20:23]).with_background(X[10:16])
    truth = brute_force(partial(raw, library, model), rows, X[10:16])
    truth = np.dstack([-truth, truth]) if truth.shape[2] == 1 else truth
    close = partial(np.testing.assert_allclose, rtol=0, atol=1e-6 * np.abs(truth).max())
    close(values.outputs(rows), truth[:, 0])
    close(values.base_values, truth[0, -1])
    truth = truth[np.arange(6), :, targets]
    drops = truth[:, :1] - truth
    close(values.shapley(rows, targets), shapley(truth))
    close(values.mean_drops(rows, targets, masks), drops)
    own = np.random.default_rng(0).integers(0, 32, (6, 7))
    close(values.mean_drops(rows, targets, masks[own]), np.take_along_axis(drops, own, axis=1))
    fitted = np.linalg.lstsq(np.column_stack([masks, np.ones(32)]), drops.T)[0]
    close(values.least_squares(rows, targets), fitted[:-1].T)


def test_least_squares_with_too_many_features_for_every_subset():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 10))).add_prefix("x")
    model = DecisionTreeRegressor(random_state=0).fit(X, X.sum(axis=1))
    assert model.feature_importances_.all()
    assert not is_exact(10)
    sizes = all_masks(10).sum(axis=1)
    masks, truth = all_masks(10), brute_force(model.predict, X[:3], X[3:7])[..., 0]
    weights = np.sqrt([(1 <= k <= 5) / math.comb(10, k) for k in sizes])[:, None]
    design = np.column_stack([masks, np.ones(len(masks))])
    fitted = np.linalg.lstsq(design * weights, (truth[:, :1] - truth).T * weights)[0]
    found = values_of(model, X[3:7]).least_squares(X[:3], np.zeros(3, int))
    np.testing.assert_allclose(found, fitted[:-1].T, atol=1e-9)


def chain(depth):
    """A tree that asks about one column after another, until it meets a 1."""
    X = pd.DataFrame(np.vstack([np.eye(depth), np.zeros(depth)])).add_prefix("x")
    return DecisionTreeRegressor(random_state=0).fit(X, np.sqrt(np.arange(depth + 1))), X


def test_a_path_with_more_than_sixteen_conditions():
    model, X = chain(24)
    assert model.get_depth() == 24
    rng = np.random.default_rng(0)
    # Rows that differ in nine columns along the whole path, so that brute force is within reach.
    varied = X.columns[
        model.tree_.feature[model.tree_.feature >= 0][[0, 3, 8, 14, 16, 17, 20, 22, 23]]
    ]
    part = pd.DataFrame(rng.random((9, 9)) < 0.25, columns=varied).astype(float)
    whole = partial(pd.DataFrame.reindex, columns=X.columns, fill_value=0.0)
    truth = brute_force(lambda X: model.predict(whole(X)), part[:5], part[5:])[..., 0]
    found = tm.Explainer(model, whole(part[5:])).explain(whole(part[:5]))
    assert found.exact
    np.testing.assert_allclose(
        found.values, whole(pd.DataFrame(shapley(truth), columns=varied)), atol=1e-12
    )


@pytest.mark.parametrize(
    ("library", "options"),
    [
        ("tree", {"min_samples_split": 1000}),
        ("lgb", {"min_child_samples": 1000}),
        ("xgb", {"gamma": 1e9}),
        ("hist", {"min_samples_leaf": 1000}),
        ("cat", {"depth": 0}),
    ],
)
def test_trees_of_one_leaf(library, options):
    model, X = Case(library, options=options).fitted()
    assert not assert_exact(model, model.predict, X[:3], X[3:6]).any(axis=None)


def test_the_first_of_two_classes():
    for library, total in (("lgb", 0), ("forest", 1)):
        model, X = Case(library, 2).fitted()
        no, yes = (tm.Explainer(model, X[:20], target=k).explain(X[20:30]) for k in (0, 1))
        np.testing.assert_allclose(no.values, -yes.values, atol=1e-12)
        np.testing.assert_allclose(no.outputs + yes.outputs, total, atol=1e-12)
        np.testing.assert_allclose(no.base_values + yes.base_values, total, atol=1e-12)


def test_a_regression_that_is_read_as_the_probability_of_the_first_class():
    X, amount = data()
    model = trees_of("forest", "amount").fit(X, outcome(amount, 2))
    wrapped = wrap_model(
        model, X, pd.Series(np.where(amount > 1, "a", "b")), pos_label="a", threshold=0.5
    )
    values = value_function(wrapped, X[:20], None, 0)
    assert (values.exact, values.unit) == (True, "probability")
    np.testing.assert_allclose(values.outputs(X)[:, 0], model.predict(X), atol=1e-12)
    total = values.shapley(X, np.ones(N, int)).sum(axis=1) + values.base_values[1]
    np.testing.assert_allclose(total, 1 - model.predict(X), atol=1e-12)


def test_threads_blocks_and_pickling_change_no_bit(monkeypatch):
    model, X = Case("lgb", 3, "text").fitted()
    expected = tm.Explainer(model, X[:90], n_jobs=1).explain(X).values
    threaded = tm.Explainer(model, X[:90], n_jobs=3)
    assert threaded.explain(X).values.equals(expected)
    assert pickle.loads(pickle.dumps(threaded)).explain(X).values.equals(expected)
    for name, size in (("_BLOCK_CELLS", 0), ("_FEWEST_ROWS", 70), ("_KEPT_CELLS", 0)):
        monkeypatch.setattr(tree_values, name, size)
    assert tm.Explainer(model, X[:90]).explain(X).values.equals(expected)


def test_rows_are_given_to_the_model_once_unless_they_change():
    model, X = Case("lgb", 2).fitted()
    values, rows, before = values_of(model, X[:20]), X[20:50].copy(), rows_predicted()
    values.outputs(rows)
    values.shapley(rows, np.ones(30, int))
    assert rows_predicted() - before == 30
    rows.loc[:, "a"] = 2.0
    np.testing.assert_allclose(values.outputs(rows)[:, 1], model.predict(rows, raw_score=True))


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (Case("lgb", options={"linear_tree": True}), "linear models in their leaves"),
        (Case("xgb", 3, options={"multi_strategy": "multi_output_tree"}), "multi_output_tree"),
        (Case("cat", 2, "strings", CATS | {"max_ctr_complexity": 3}), "max_ctr_complexity=1"),
        (Case("cat", 2, "strings", CATS | {"grow_policy": "Depthwise"}), "SymmetricTree"),
        (Case("gb", form="numeric", options={"init": LinearRegression()}), "another model"),
    ],
    ids=lambda each: each if isinstance(each, str) else each.library,
)
def test_trees_that_cannot_be_exact_fall_back(case, reason):
    model, X = case.fitted()
    explainer = tm.Explainer(model, X[:4])
    assert reason in explainer.note
    assert not explainer.explain(X[4:6]).exact


def test_other_reasons_to_fall_back():
    X, amount = data()
    mixing = make_pipeline(PCA(3), trees_of("tree", "amount")).fit(X, amount)
    assert "PCA combines several columns" in tm.Explainer(mixing, X[:9]).note
    assert "more than 63 features" in tm.Explainer(*chain(70)).note

    class Knockout(DecisionTreeClassifier):
        def predict_proba(self, X):
            rule = (X["a"] > 1) & (X["b"] < 0)
            return np.where(rule.to_numpy()[:, None], [1, 0], super().predict_proba(X))

    # No row here meets the rule, but their mixes do.
    ruled = Knockout().fit(X, outcome(amount, 2))
    assert "own code" in tm.Explainer(ruled, X[(X["a"] <= 1) | (X["b"] >= 0)]).note


@pytest.mark.parametrize(
    ("library", "task", "output", "exact"),
    [
        ("lgb", 2, "margin", True),
        ("lgb", 2, "probability", False),
        ("lgb", "amount", "margin", True),
        ("forest", 2, "probability", True),
        ("forest", 2, "margin", False),
    ],
)
def test_trees_are_exact_in_their_own_unit_only(library, task, output, exact):
    model, X = Case(library, task).fitted()
    assert tm.Explainer(model, X[:5], output=output).exact == exact


@pytest.mark.parametrize(
    ("library", "options"),
    [
        ("lgb", {}),
        ("xgb", {}),
        ("xgb", {"base_score": 0.99999, "max_delta_step": 0.1, "min_child_weight": 0}),
    ],
    ids=["double", "single", "saturated"],
)
def test_one_wrong_leaf_is_caught_on_the_row_that_reaches_it(library, options, monkeypatch):
    model, X = Case(library, 2, options=options).fitted()
    leaves = model.predict(X, pred_leaf=True) if library == "lgb" else model.apply(X)
    read = tree_values.read_trees(model)
    right = values_of(model, X[:5]).outputs(X)[:, 1]
    # The last node is a leaf of the last tree.
    reaching = leaves[:, -1] == leaves[:, -1].max()
    read.trees.values[-1] += 1e-3
    monkeypatch.setattr(tree_values, "read_trees", lambda _: read)
    background, rows = X[~reaching][:5], pd.concat([X[~reaching][:30], X[reaching][:1]])

    assert "do not give its own raw scores" in values_of(model, rows).note
    assert not values_of(model, background, reference=rows).exact
    explainer = tm.Explainer(model, background)
    assert explainer.explain(rows[:-1]).exact
    with pytest.warns(UserWarning, match="estimates from model calls, since its trees"):
        found = explainer.explain(rows)
    assert (found.exact, explainer.exact, found.unit) == (False, False, "log-odds")
    np.testing.assert_allclose(found.outputs, right[rows.index], atol=1e-4)


def test_a_model_whose_outputs_are_not_its_trees_is_caught():
    model, X = Case("lgb", 2).fitted()
    # LightGBM then leaves out the later trees for rows that are already clear.
    model.set_params(pred_early_stop=True, pred_early_stop_freq=1, pred_early_stop_margin=0.5)
    assert "outputs are not those of its trees" in tm.Explainer(model, X).note


def test_a_long_sum_in_single_precision_is_not_taken_for_a_fault():
    X, amount = data("missing")
    model = trees_of("xgb", "amount", n_estimators=600, max_depth=2).fit(X, 1e5 + amount)
    assert tm.Explainer(model, X).exact


def test_limits_on_memory(monkeypatch):
    model, X = Case("lgb", 3).fitted()
    monkeypatch.setattr(tree_values, "MAX_CELLS", 400)
    assert "limits an exact background to 100 rows" in tm.Explainer(model, X).note
    monkeypatch.setattr(base, "MAX_CELLS", 400)
    assert "nodes for 3 outputs" in tm.Explainer(model, X[:5]).note


def test_numba_is_not_loaded_until_trees_are_explained():
    code = "import sys, trustmo.explain.structure.build; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    library=st.sampled_from(["lgb", "xgb", "hist", "extra", "cat"]),
    task=st.sampled_from(["amount", 2, 3]),
    numbers=st.lists(st.floats(-1e6, 1e6) | st.just(np.nan), min_size=2, max_size=6),
    seed=st.integers(0, 1000),
)
def test_any_values_on_and_beside_the_thresholds(library, task, numbers, seed):
    rng = np.random.default_rng(seed)
    numbers = np.array([*numbers, 0, 0.1, 1])
    X = pd.DataFrame(rng.choice(numbers, (80, 4)), columns=list("abcd"))
    model = trees_of(library, task).fit(X, outcome(rng.normal(size=80), task))
    ordered = np.sort(numbers)
    edges = np.append(numbers, (ordered[1:] + ordered[:-1]) / 2)
    near = np.concatenate([edges, np.nextafter(edges, np.inf), edges.astype(np.float32)])
    rows = pd.DataFrame(rng.choice(near, (12, 4)), columns=X.columns)
    assert_exact(model, partial(raw, library, model), rows[:8], rows[8:])
