"""Which model files load, and what they tell of their columns."""

import sys
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.feature_selection import SelectKBest, chi2, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from skops import io as skops

import trustmo as tm
from trustmo.models.loading import known_levels, load_model, text_columns
from trustmo.models.wrapping import wrap_model

RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.random((100, 2)), columns=["a", "b"])
X = NUMBERS.assign(**{"home town": pd.Categorical(RNG.choice(["01", "02"], 100), ["02", "01"])})
Y = (X.a > 0.5).astype(int)
XGB = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True, n_jobs=1).fit(X, Y)
LGBM = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1).fit(X, Y)
CAT = catboost.CatBoostClassifier(
    2, cat_features=["home town"], verbose=0, thread_count=1, allow_writing_files=False
).fit(X, Y)
SAVERS = {"m.json": XGB, "m.ubj": XGB, "m.txt": LGBM.booster_, "m.cbm": CAT}


@pytest.mark.parametrize("name", SAVERS)
def test_a_native_file_is_known_by_its_content(name):
    SAVERS[name].save_model(name)
    expected = wrap_model(SAVERS[name], X).outputs(X)
    renamed = Path(name).rename("model.bin")
    for model in (load_model(renamed), renamed):
        np.testing.assert_allclose(wrap_model(model, X).outputs(X), expected)


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_that_is_cut_short_is_named(name):
    SAVERS[name].save_model(name)
    Path(name).write_bytes(Path(name).read_bytes()[:600])
    with pytest.raises(tm.ModelError, match=f"cannot load {name}"):
        load_model(name)


def test_windows_line_ends_in_a_lightgbm_file():
    Path("m.txt").write_text(LGBM.booster_.model_to_string(), newline="\r\n")
    np.testing.assert_allclose(load_model("m.txt").predict(X), LGBM.predict_proba(X)[:, 1])


def test_a_dump_is_not_taken_for_a_pickle():
    XGB.get_booster().dump_model("dump.json")
    for load in (load_model, lambda path: wrap_model(path, X)):
        with pytest.raises(tm.ModelError, match="save_model"):
            load("dump.json")
    with pytest.raises(tm.InputError, match="Cannot read"):
        wrap_model("absent.cbm", X)


def test_a_missing_library_is_named(monkeypatch):
    CAT.save_model("m.cbm")
    monkeypatch.setitem(sys.modules, "catboost", None)
    with pytest.raises(tm.InputError, match="pip install catboost"):
        load_model("m.cbm")


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(LogisticRegression(), {"C": [1]}, scoring="roc_auc", cv=2),
        GridSearchCV(
            LogisticRegression(),
            {"C": [1]},
            scoring=["f1", "recall"],
            refit="f1",
            cv=ShuffleSplit(2),
        ),
        make_pipeline(SelectKBest(k=1), LogisticRegression()),
        make_pipeline(SelectKBest(chi2, k=1), LogisticRegression()),
        make_pipeline(SelectKBest(mutual_info_classif, k=1), LogisticRegression()),
    ],
)
def test_skops_files_may_hold_scikit_learns_scoring_functions(model):
    skops.dump(model.fit(NUMBERS, Y), "m.skops")
    assert np.array_equal(load_model("m.skops").predict(NUMBERS), model.predict(NUMBERS))


def test_every_named_scorer_is_trusted_and_other_functions_are_not():
    skops.dump([get_scorer(name) for name in get_scorer_names()], "m.skops")
    assert len(load_model("m.skops")) == len(get_scorer_names())
    skops.dump(SelectKBest(get_scorer), "m.skops")
    with pytest.raises(tm.InputError, match="--trust"):
        load_model("m.skops")


def test_levels_come_under_the_names_of_the_data():
    columns = ["home town", "other", "b", "a"]
    LGBM.booster_.save_model("m.txt")
    for model in (XGB, XGB.get_booster(), LGBM, make_pipeline(LGBM), load_model("m.txt")):
        assert known_levels(model, columns) == {"home town": ["02", "01"]}
    assert text_columns(CAT, columns) == ["home town"]
