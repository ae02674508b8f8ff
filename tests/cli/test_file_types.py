"""Columns keep the types that the file or the model gives them."""

from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from click.testing import CliRunner
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import trustmo as tm
from trustmo.cli import main

RNG = np.random.default_rng(0)
N = 240
SEX = pd.Series(RNG.choice(["f", "m"], N), name="sex")
BRANCH = np.where(RNG.random(N) < np.where(SEX == "f", 0.3, 0.7), "02", "01")
INCOME = RNG.normal(size=N).round(3)
Y = pd.Series(((BRANCH == "02") * 3 + INCOME > 1.5) * 1, name="y")
SAVERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
}


@pytest.fixture(autouse=True)
def in_a_new_folder_with_no_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("trustmo.report.html.render", lambda *_: "")


def audit(table, suffix, *options):
    SAVERS[suffix](table, f"data.{suffix}")
    command = ["audit", f"data.{suffix}", *options, "--json", "a.json", "--jobs", "1"]
    run = CliRunner().invoke(main, command)
    assert run.exit_code == 0, run.output
    return tm.load_audit("a.json")


def assert_audits_own_predictions(model, X, suffix, file="m.joblib", sensitive="sex"):
    table = X.assign(y=Y, **{sensitive: SEX})
    joblib.dump(model, "m.joblib")
    options = ["--target", "y", "--sensitive", sensitive, "--explainer", "none", "--allow-pickle"]
    result = audit(table, suffix, "--model", file, *options)
    rates = result.fairness.by_group.query("metric == 'selection_rate'")
    expected = pd.Series(model.predict(X)).groupby(SEX).mean()
    assert rates["value"].tolist() == pytest.approx(expected.tolist())
    assert expected["m"] - expected["f"] > 0.2
    return result


def encoded(X):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["branch"]), remainder="passthrough"
    )
    return make_pipeline(columns, LogisticRegression()).fit(X, Y)


@pytest.mark.parametrize("suffix", SAVERS)
def test_an_onnx_model_gets_codes_as_text(suffix):
    X = pd.DataFrame({"branch": pd.Series(BRANCH, dtype=object), "income": INCOME.astype("f")})
    model = encoded(X)
    Path("m.onnx").write_bytes(to_onnx(model, X.head(1)).SerializeToString())
    assert_audits_own_predictions(model, X, suffix, "m.onnx")


@pytest.mark.parametrize(("trained", "saved"), [(int, str), (str, str), (int, int)])
@pytest.mark.parametrize("suffix", SAVERS)
def test_codes_take_the_type_of_the_models_levels(trained, saved, suffix):
    X = pd.DataFrame({"branch": BRANCH, "income": INCOME})
    model = encoded(X.astype({"branch": trained}))
    joblib.dump(model, "m.joblib")
    options = "--model m.joblib --allow-pickle --sensitive sex --explainer none"
    result = audit(X.astype({"branch": saved}).assign(sex=SEX), suffix, *options.split())
    expected = pd.Series(model.predict(X.astype({"branch": trained}))).groupby(SEX).mean()
    rates = result.fairness.by_group.query("metric == 'selection_rate'")
    assert rates["value"].tolist() == pytest.approx(expected.tolist())


BOOSTERS = {
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=10, enable_categorical=True, n_jobs=1),
}


@pytest.mark.parametrize("levels", [["west", "east"], [7, 3]], ids=["words", "numbers"])
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize("library", BOOSTERS)
def test_boosters_get_their_categoricals_and_their_names(library, suffix, levels):
    branch = pd.Categorical.from_codes((BRANCH == "02") * 1, levels)
    X = pd.DataFrame({"branch": branch, "net income": INCOME})
    assert_audits_own_predictions(BOOSTERS[library]().fit(X, Y), X, suffix)


def test_an_attribute_that_lightgbm_renamed_is_still_the_models_input():
    X = pd.DataFrame({"sex at birth": SEX.astype("category"), "net income": INCOME})
    model = BOOSTERS["lightgbm"]().fit(X, (INCOME + (SEX == "m") * 2 > 1) * 1)
    result = assert_audits_own_predictions(model, X, "parquet", sensitive="sex at birth")
    expected = tm.audit(model, X, Y, sensitive_features="sex at birth", explainers=[])
    assert [f.title for f in result.findings] == [f.title for f in expected.findings]


def test_numbers_stored_as_text_reach_a_booster_as_numbers():
    X = pd.DataFrame({"branch": BRANCH.astype(int), "income": INCOME})
    model = BOOSTERS["xgboost"]().fit(X, Y)
    joblib.dump(model, "m.joblib")
    options = "--model m.joblib --allow-pickle --sensitive sex --explainer none"
    result = audit(X.astype(str).assign(sex=SEX), "xlsx", *options.split())
    rates = result.fairness.by_group.query("metric == 'selection_rate'")
    assert rates["value"].tolist() == pytest.approx(
        pd.Series(model.predict(X)).groupby(SEX).mean().tolist()
    )


@pytest.mark.parametrize(
    ("suffix", "first", "more"),
    [
        *((s, 1, []) for s in SAVERS),
        ("parquet", 10, []),
        ("csv", 1, ["--chunked"]),
        ("parquet", 10, ["--chunked"]),
    ],
)
def test_thirty_codes_are_thirty_groups(suffix, first, more):
    codes = [f"{first + i % 30:02}" for i in range(N)]
    table = pd.DataFrame({"county": codes, "d": Y})
    options = ["--prediction", "d", "--sensitive", "county", *more]
    result = audit(table, suffix, *options, "--reference", "county=12")
    assert result.fairness.counts["group"].tolist() == sorted(set(codes))
    assert len(audit(table, suffix, *options, "--bands", "county=20").fairness.counts) == 2


@pytest.mark.parametrize("suffix", SAVERS)
def test_ages_are_no_codes(suffix):
    table = pd.DataFrame({"age": [f"{18 + i % 60:03}" for i in range(N)], "d": Y})
    result = audit(table, suffix, "--prediction", "d", "--sensitive", "age")
    assert result.fairness.counts["group"].tolist()[:2] == ["under 25", "25 to 39"]


def test_a_workbooks_numbers_ignore_the_decimal_mark():
    scores = pd.Series([3.125, 1.5, "2,5", "1.250"] * 60, dtype=object)
    table = pd.DataFrame(
        {"g": list("abcd") * 60, "amount": scores, "day": pd.Timestamp("2024-01-05")}
    )
    options = "--prediction amount --sensitive g --task regression --decimal , --all-features"
    means = audit(table, "xlsx", *options.split()).fairness.by_group.query(
        "metric == 'mean_prediction'"
    )
    assert means["value"].tolist() == [3.125, 1.5, 2.5, 1250]


def test_parquet_keeps_the_order_of_categories():
    order = ["low", "middle", "high"]
    table = pd.DataFrame({"g": pd.Categorical(order[::-1] * 80, order, ordered=True), "d": Y})
    result = audit(table, "parquet", "--prediction", "d", "--sensitive", "g")
    assert result.fairness.counts["group"].tolist() == order


@pytest.mark.parametrize("more", [[], ["--chunked"], ["--task", "classification"]])
def test_grades_that_were_read_as_classes_are_said_to_be(more):
    grades = RNG.integers(6, 19, N)
    table = pd.DataFrame({"grade": [0, 20, *grades[2:]], "predicted": grades, "sex": SEX})
    result = audit(
        table, "csv", "--target", "grade", "--prediction", "predicted", "--sensitive", "sex", *more
    )
    said = [f for f in result.findings if "from 0 to 20 were read as classes" in f.detail]
    assert len(said) == ("--task" not in more)
