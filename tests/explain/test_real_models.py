"""Each kind of model learns an outcome that column a drives, and must be explained so."""

import tracemalloc
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest
import skl2onnx
import xgboost
from click.testing import CliRunner
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import trustmo as tm
from trustmo.cli import main

# An opset that the oldest supported onnxruntime reads.
to_onnx = partial(skl2onnx.to_onnx, target_opset={"": 15, "ai.onnx.ml": 2})
rng = np.random.default_rng(0)
NUMBERS = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b c", "d"])
MIXED = NUMBERS.assign(kind=pd.Categorical(rng.choice(["x", "y", "z"], 300)))
SIGNAL = 4 * NUMBERS.a + 0.5 * NUMBERS["b c"] + (MIXED.kind == "x")
TARGETS = {
    "binary": (SIGNAL > 0).astype(int),
    "multiclass": pd.Series(np.digitize(SIGNAL, [-2, 2])),
    "regression": SIGNAL,
}
FAMILIES = {
    "histogram": (ensemble, "HistGradientBoosting", {"max_iter": 15}, MIXED),
    "forest": (ensemble, "RandomForest", {"n_estimators": 8}, NUMBERS),
    "xgboost": (
        xgboost,
        "XGB",
        {"n_estimators": 8, "enable_categorical": True, "n_jobs": 1},
        MIXED,
    ),
    "lightgbm": (lightgbm, "LGBM", {"n_estimators": 15, "verbose": -1, "n_jobs": 1}, MIXED),
}


def fitted(family, task):
    library, name, options, X = FAMILIES[family]
    kind = getattr(library, name + ("Regressor" if task == "regression" else "Classifier"))
    return kind(random_state=0, **options).fit(X, TARGETS[task]), X


def explained(model, X):
    return tm.MOFAE(model, X).fit(X.head(6)).explain(X.head(30))


def outputs_of(model, X):
    return model.predict_proba(X).max(axis=1) if hasattr(model, "classes_") else model.predict(X)


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize("family", FAMILIES)
def test_trees(family, task):
    model, X = fitted(family, task)
    found = explained(model, X)
    np.testing.assert_allclose(found.outputs, outputs_of(model, X.head(30)), rtol=1e-6)
    assert list(found.values) == list(X)
    assert (found.values.abs().idxmax(axis=1) == "a").mean() > 0.8


@pytest.mark.parametrize("family", ["xgboost", "lightgbm"])
def test_a_bare_booster_takes_its_columns_by_name(family):
    model, X = fitted(family, "binary")
    booster = model.get_booster() if family == "xgboost" else model.booster_
    options = {"sensitive_features": "kind", "explainers": []}
    bare = tm.audit(booster, X[X.columns[::-1]], TARGETS["binary"], **options)
    whole = tm.audit(model, X, TARGETS["binary"], **options)
    pd.testing.assert_frame_equal(bare.fairness.by_group, whole.fairness.by_group, atol=1e-6)


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("task", TARGETS)
def test_an_onnx_file_is_explained_like_its_source(task, zipmap, tmp_path):
    X = MIXED.astype({"kind": object} | dict.fromkeys(NUMBERS, "float32"))
    X.columns = ["a", "b_c", "d", "kind"]
    encoder = make_column_transformer(
        (StandardScaler(), ["a", "b_c", "d"]), (OneHotEncoder(), ["kind"])
    )
    if task == "regression":
        model, options = make_pipeline(encoder, Ridge()).fit(X, SIGNAL), None
    else:
        labels = TARGETS[task].map({0: "low", 1: "middle", 2: "high"})
        model, options = (
            make_pipeline(encoder, LogisticRegression()).fit(X, labels),
            {"zipmap": zipmap},
        )
    path = tmp_path / "model.onnx"
    path.write_bytes(to_onnx(model, X.head(1), options=options).SerializeToString())
    own, source = (tm.MOFAE(each, X).front(X.iloc[0]) for each in (path, model))
    assert own.explained == source.explained
    np.testing.assert_allclose(
        own.select("most_faithful"), source.select("most_faithful"), atol=1e-3
    )


def test_an_onnx_model_of_one_input_runs_in_other_processes():
    model = LogisticRegression().fit(NUMBERS.to_numpy(), TARGETS["binary"])
    graph = to_onnx(model, NUMBERS.to_numpy(dtype="float32"))
    own = tm.reason_codes(graph, NUMBERS, NUMBERS, background=5, stability_runs=0, n_jobs=2)
    assert own.effects.index.equals(NUMBERS.index[model.predict(NUMBERS.to_numpy()) == 0])
    assert own.summary.index[0] == "a"


def test_a_damaged_onnx_file_is_named(tmp_path):
    (tmp_path / "bad.onnx").write_text("not a model")
    with pytest.raises(tm.ModelError, match="Cannot load the ONNX model"):
        tm.MOFAE(tmp_path / "bad.onnx", NUMBERS)


@pytest.mark.parametrize(
    "function",
    [
        lambda X: np.where(X.a > 0, "yes", "no"),
        lambda X: np.eye(3)[np.digitize(X.a, [-0.5, 0.5])],
        lambda X: np.tanh(X.a),
    ],
)
def test_functions(function):
    values = explained(function, MIXED).values
    assert values["a"].ne(0).all() and (values.drop(columns="a") == 0).all(axis=None)


def test_200_features_and_1000_levels_take_bounded_memory():
    X = pd.DataFrame(rng.normal(size=(3000, 199))).add_prefix("x")
    X["town"] = [f"town {i % 1000}" for i in range(len(X))]
    one_hot = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = make_pipeline(one_hot, Ridge()).fit(X, 5 * X.x7 + 0.1 * X.x8)
    tracemalloc.start()
    try:
        mofae = tm.MOFAE(model, X, background=3).fit(X.head(2))
        values = mofae.explain(X.nlargest(20, "x7")).values
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (values.abs().idxmax(axis=1) == "x7").all()
    assert peak < 250e6


def test_onnx_classes_in_the_wrong_order_are_refused_and_the_command_takes_the_file(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    model = LogisticRegression().fit(NUMBERS.to_numpy(), TARGETS["binary"])
    graph = to_onnx(model, NUMBERS.to_numpy(dtype="float32"), options={"zipmap": False})
    with pytest.raises(tm.ModelError, match="not in the ONNX model's order"):
        tm.MOFAE(tm.OnnxModel(graph, classes=[1, 0]), NUMBERS)
    (tmp_path / "m.onnx").write_bytes(graph.SerializeToString())
    MIXED.to_csv("d.csv", index=False)
    options = (
        "--sensitive kind --feature a --feature 'b c' --feature d --explainer none --json a.json"
    )
    assert CliRunner().invoke(main, f"audit d.csv --model m.onnx {options}").exit_code == 0
    selected = tm.load_audit("a.json").fairness.overall["value"][0]
    assert selected == pytest.approx(model.predict(NUMBERS.to_numpy()).mean())
