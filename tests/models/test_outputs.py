"""What each model's outputs mean: objectives, early stopping, margins and thresholds."""

import pickle
from functools import partial

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skl2onnx
import xgboost
from scipy import sparse
from skl2onnx.common.data_types import FloatTensorType
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC, LinearSVC

import trustmo as tm
from trustmo.models.inputs import match_columns
from trustmo.models.wrapping import wrap_model

# skl2onnx reads attributes of SVC that are on their way out.
pytestmark = pytest.mark.filterwarnings("ignore:Attribute `prob:FutureWarning")

N = 600
RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=N), "b": RNG.normal(size=N), "c": RNG.integers(0, 9, N)})
SEX = pd.Series(RNG.choice(["f", "m"], N), name="sex")
Y = (2 * X.a - 0.5 * X.b + (SEX == "m") + RNG.normal(size=N) > 0.5).astype(int)
THREE = np.digitize(X.a + 0.3 * X.b, [-0.5, 0.5])
FLOATS = X.to_numpy(dtype="float32")
QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
audit = partial(tm.audit, y=Y, sensitive_features=SEX, explainers=[])


def rates(result):
    return result.fairness.by_group.query("metric == 'selection_rate'")["value"].tolist()


def rates_of(predicted):
    return pytest.approx(pd.Series(np.ravel(predicted) * 1.0).groupby(SEX).mean().tolist())


def reading(result):
    return " ".join(found.detail for found in result.findings if found.code == "model.reading")


def xgb_booster(y=Y, **params):
    return xgboost.train({"nthread": 1, "max_depth": 3} | params, xgboost.DMatrix(X, y), 5)


def lgbm_booster(y=Y, **params):
    return lightgbm.train({"verbose": -1, "num_threads": 1} | params, lightgbm.Dataset(X, y), 5)


def exported(model, batch=None, **options):
    types = [("rows", FloatTensorType([batch, 3]))]
    opset = {"": 15, "ai.onnx.ml": 2}
    return skl2onnx.convert_sklearn(
        model, initial_types=types, target_opset=opset, options=options or None
    )


def test_reordered_columns_do_not_reverse_catboosts_gap():
    model = catboost.CatBoostClassifier(20, **QUIET).fit(X, Y)
    voting = VotingClassifier([("only", model)], voting="soft").fit(X, Y)
    for each in (model, pickle.loads(pickle.dumps(model)), voting):
        assert rates(audit(each, X[["b", "a", "c"]])) == pytest.approx([0.409, 0.521], abs=5e-4)


@pytest.mark.parametrize("labels", [[0, 1], ["no", "yes"], [False, True], [1.0, 2.0]])
def test_catboost_keeps_its_labels_its_cut_and_its_whole_number_categories(labels):
    y = Y.map(dict(enumerate(labels)))
    model = catboost.CatBoostClassifier(5, cat_features=["c"], **QUIET).fit(X, y)
    model.set_probability_threshold(0.7)
    model.save_model("model.cbm")
    for each in (model, "model.cbm"):
        found = audit(each, X, y=y, favorable_label=labels[1])
        assert rates(found) == rates_of(model.predict_proba(X)[:, 1] > 0.7)


def test_a_catboost_file_of_counts_gives_counts():
    model = catboost.CatBoostRegressor(5, loss_function="Poisson", **QUIET).fit(X, X.c)
    model.save_model("model.json", format="json")
    np.testing.assert_allclose(wrap_model("model.json", X).outputs(X)[:, 0], model.predict(X), 1e-6)


def test_a_model_that_reorders_a_frame_itself_is_given_the_frame():
    class ByName:
        n_features_in_ = 3

        def predict(self, rows):
            first = rows["a"] if hasattr(rows, "columns") else rows[:, 0]
            return (first > 0) * 1

    assert rates(audit(ByName(), X[["b", "a", "c"]])) == rates_of(X.a > 0)


def test_xgboost_reads_absent_entries_as_missing():
    matrix = sparse.csr_matrix((X > 0) * 1.0)
    model = xgboost.XGBClassifier(n_jobs=1).fit(matrix, Y)
    result = audit(model, matrix)
    assert rates(result) == pytest.approx([0.425, 0.534], abs=5e-4)
    assert "as missing" in reading(result)
    by_column = audit(model, matrix, sensitive_features="x1").fairness.counts
    assert by_column["group"].tolist() == [0, 1]


def test_stored_zeros_are_kept_apart_from_absent_entries_or_refused():
    matrix = sparse.csr_matrix(X.clip(lower=0))
    matrix.data[matrix.data > 1] = 0
    alone = xgboost.XGBClassifier(n_estimators=5, n_jobs=1)
    assert rates(audit(alone.fit(matrix, Y), matrix)) == rates_of(alone.predict(matrix))
    piped = make_pipeline(MaxAbsScaler(), alone).fit(matrix, Y)
    with pytest.raises(tm.InputError, match="stores some zeros"):
        audit(piped, matrix)
    matrix.eliminate_zeros()
    assert rates(audit(piped, matrix)) == rates_of(piped.predict(matrix))


def test_a_sparse_matrix_too_large_to_hold_is_refused():
    with pytest.raises(tm.LimitError, match="sparse matrix of"):
        wrap_model(len, sparse.csr_matrix((100_000, 100_000)))


def test_an_early_stopped_booster_is_read_at_its_best_iteration():
    model = xgboost.XGBClassifier(early_stopping_rounds=30, n_jobs=1)
    model.fit(X[:300], Y[:300], eval_set=[(X[300:], Y[300:])], verbose=False)
    assert ((model.get_booster().inplace_predict(X) > 0.5) != model.predict(X)).any()
    model.save_model("model.ubj")
    for each in (model.get_booster(), "model.ubj"):
        result = audit(each, X)
        assert rates(result) == rates_of(model.predict(X))
        assert f"best_iteration: the first {model.best_iteration + 1} " in reading(result)


def test_lightgbms_best_iteration_is_noted():
    booster = lgbm_booster(objective="binary")
    booster.best_iteration = 2
    result = audit(booster, X)
    assert rates(result) == rates_of(booster.predict(X) > 0.5)
    assert "the first 2 of its 5 rounds" in reading(result)


@pytest.mark.parametrize("y", [None, Y], ids=["no outcomes", "0/1 outcomes"])
@pytest.mark.parametrize(
    ("train", "objective", "kind"),
    [
        (xgb_booster, "binary:logistic", "probability"),
        (xgb_booster, "binary:logitraw", "score"),
        (xgb_booster, "binary:hinge", "score"),
        (xgb_booster, "count:poisson", "value"),
        (xgb_booster, "reg:squarederror", "value"),
        (lgbm_booster, "binary", "probability"),
        (lgbm_booster, "poisson", "value"),
        (lgbm_booster, "mae", "value"),
    ],
)
def test_the_objective_says_what_a_booster_returns(train, objective, kind, y):
    booster = train(objective=objective)
    own = booster.predict(xgboost.DMatrix(X) if train is xgb_booster else X)
    wrapped = wrap_model(booster, X, y)
    assert wrapped.kind == kind
    if kind == "value":
        np.testing.assert_allclose(wrapped.outputs(X)[:, 0], own)
    else:
        assert np.array_equal(wrapped.decisions(X), own > (0 if "raw" in objective else 0.5))


def test_a_boosters_probability_can_still_be_audited_as_an_amount():
    assert wrap_model(lgbm_booster(objective="binary"), X, task="regression").classes is None


def test_an_empty_booster_is_named():
    with pytest.raises(tm.ModelError, match="Booster is empty"):
        audit(xgboost.Booster(), X)


def test_a_tie_goes_to_the_first_class_as_in_the_library():
    rows, y = pd.DataFrame({"a": [0.0] * 8}), [0, 1] * 4
    model = xgboost.XGBClassifier(n_estimators=1, n_jobs=1).fit(rows, y)
    assert np.array_equal(
        wrap_model(model.get_booster(), rows).decisions(rows), model.predict(rows)
    )


def test_quantiles_and_several_targets_are_not_class_scores():
    quantiles = xgb_booster(X.a, objective="reg:quantileerror", quantile_alpha=[0.1, 0.5, 0.9])
    for booster in (quantiles, xgb_booster(X > 0, objective="binary:logistic")):
        with pytest.raises(tm.ModelError, match="3 outputs for each row"):
            audit(booster, X, y=None)


@pytest.mark.parametrize(
    "options",
    [
        {"booster": "gblinear"},
        {"booster": "dart"},
        {"objective": "binary:logitraw"},
        {"objective": "binary:hinge"},
        {"objective": "multi:softmax"},
    ],
    ids=str,
)
def test_xgboosts_other_boosters_and_objectives(options):
    y = THREE if "multi:softmax" in options.values() else Y
    model = xgboost.XGBClassifier(n_estimators=5, n_jobs=1, **options).fit(X, y)
    model.save_model("model.json")
    for each in (model, make_pipeline(model), "model.json"):
        wrapped = wrap_model(each, X)
        assert np.array_equal(wrapped.decisions(X), model.predict(X))
        assert len(np.unique(wrapped.outputs(X)[:, 1])) > 2


def test_levels_outside_ascii_reach_xgboost():
    town = pd.Categorical(np.where(Y, "Zürich", "Genève"), ["Zürich", "Genève", "Bern"])
    table = X.assign(town=town)
    model = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True, n_jobs=1).fit(table, Y)
    assert rates(audit(model, table)) == rates_of(model.predict(table))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32"])
def test_whole_number_levels_reach_xgboost_in_their_own_type(dtype):
    table = X.assign(c=pd.Categorical(X.c.astype(dtype)))
    model = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True, n_jobs=1)
    model.fit(table, X.c % 2)
    assert rates(audit(model, X, y=None)) == rates_of(model.predict(table))


@pytest.mark.parametrize(
    "model",
    [
        xgboost.XGBClassifier(n_estimators=3, enable_categorical=True, n_jobs=1),
        lightgbm.LGBMClassifier(n_estimators=8, min_data_per_group=5, verbose=-1, n_jobs=1),
    ],
    ids=["xgboost", "lightgbm"],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_an_array_holds_the_codes_of_categories(model):
    table = X.assign(c=pd.Categorical(X.c + 1))
    result = audit(model.fit(table, X.c % 2), X.to_numpy(), y=None)
    assert rates(result) == rates_of(model.predict(table))
    assert "codes" in reading(result)


def test_levels_that_the_model_does_not_know_are_named():
    table = X.assign(kind=pd.Categorical(np.where(Y, "p", "q"), ordered=True))
    model = lightgbm.LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1).fit(table, Y)
    some = table.assign(kind=np.where(Y, "p", "r"))
    result = audit(model, some)
    assert rates(result) == rates_of(model.predict(some.astype({"kind": "category"})))
    assert "not trained on 'r'" in reading(result)
    with pytest.raises(tm.InputError, match="by the levels 'p' and 'q', but X holds 'P'"):
        audit(model, table.assign(kind="P"))


@pytest.mark.parametrize(
    "wrapper",
    [
        lambda svc: svc,
        lambda svc: GridSearchCV(svc, {"C": [1]}, cv=2),
        lambda svc: GridSearchCV(make_pipeline(SVC()), {"svc": [svc]}, cv=2),
        lambda svc: make_pipeline(GridSearchCV(svc, {"C": [1]}, cv=2)),
    ],
)
def test_scores_of_pairs_are_not_read_as_classes(wrapper):
    own, by_class = (
        wrapper(SVC(decision_function_shape=shape)).fit(X, THREE) for shape in ("ovo", "ovr")
    )
    before = own.decision_function(X)
    np.testing.assert_allclose(wrap_model(own, X).outputs(X), by_class.decision_function(X))
    assert np.array_equal(own.decision_function(X), before)


class Unlisted:
    """A classifier with no `classes_`."""

    def __init__(self, sign=1):
        self.sign = sign

    def predict(self, rows):
        return (rows["a"] > 0) * 1

    def decision_function(self, rows):
        return self.sign * rows["a"]


def test_a_threshold_cuts_scores_and_not_labels():
    hinge = xgboost.XGBClassifier(n_estimators=5, objective="binary:hinge", n_jobs=1).fit(X, Y)
    raw = xgboost.XGBClassifier(n_estimators=5, objective="binary:logitraw", n_jobs=1).fit(X, Y)
    svc = SVC().fit(FLOATS, Y)
    for model, scores in [
        (Unlisted(), X.a),
        (hinge, hinge.predict(X, output_margin=True)),
        (hinge.get_booster(), hinge.predict(X, output_margin=True)),
        (raw, raw.predict(X, output_margin=True)),
        (svc, svc.decision_function(FLOATS)),
        (exported(svc), svc.decision_function(FLOATS)),
    ]:
        assert rates(audit(model, X, threshold=0.8)) == rates_of(scores >= 0.8)


def test_a_threshold_with_no_scores_to_cut():
    with pytest.raises(tm.ModelError, match="do not follow its labels"):
        audit(Unlisted(sign=-1), X, threshold=0.8)
    assert "look like labels" in reading(audit(Unlisted().predict, X, threshold=0.8))


@pytest.mark.parametrize("batch", [1, 7])
@pytest.mark.parametrize("zipmap", [True, False])
def test_an_onnx_batch_of_fixed_size(batch, zipmap):
    model, amounts = LogisticRegression().fit(FLOATS, Y), Ridge().fit(FLOATS, Y)
    outputs = wrap_model(exported(model, batch, zipmap=zipmap), X).outputs(X)
    np.testing.assert_allclose(outputs, model.predict_proba(FLOATS), atol=1e-5)
    outputs = wrap_model(exported(amounts, batch), X).outputs(X)
    np.testing.assert_allclose(outputs[:, 0], amounts.predict(FLOATS), atol=1e-5)


@pytest.mark.parametrize("y", [Y, THREE], ids=["two classes", "three classes"])
@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (SVC(), {}),
        (SVC(), {"zipmap": False}),
        (SGDClassifier(random_state=0), {}),
        (SGDClassifier(random_state=0), {"zipmap": False}),
        (LinearSVC(), {}),
    ],
    ids=str,
)
def test_onnx_margins(estimator, options, y):
    model = estimator.fit(FLOATS, y)
    wrapped = pickle.loads(pickle.dumps(wrap_model(exported(model, **options), X)))
    assert wrapped.kind == "score"
    assert np.array_equal(np.array(wrapped.classes)[wrapped.decisions(X)], model.predict(FLOATS))
    np.testing.assert_allclose(wrapped.outputs(X), wrap_model(model, X).outputs(X), atol=1e-3)


def test_onnx_scores_of_pairs_are_left_out():
    model = SVC(decision_function_shape="ovo").fit(FLOATS, THREE)
    wrapped = wrap_model(exported(model), X)
    assert wrapped.kind == "decision" and "only the labels" in wrapped.note
    assert np.array_equal(wrapped.decisions(X), model.predict(FLOATS))


def test_a_comparison_of_explainers_says_how_the_model_was_read():
    model = exported(LogisticRegression().fit(FLOATS, Y))
    result = tm.compare_explainers(model, X, explainers=["random"], n_rows=2, diversity_rows=0)
    assert "'a', 'b' and 'c'" in reading(result)


def test_a_name_that_two_columns_could_stand_for_is_refused():
    assert match_columns(["a_b"], ["a b", "a-b"]) == {"a_b": "a b"}
    with pytest.raises(tm.InputError, match=r"could be any of 'a-b' and 'a\.b'"):
        match_columns(["a_b"], ["a-b", "a.b"])
