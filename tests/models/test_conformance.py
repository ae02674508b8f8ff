"""One suite for every library: trustmo sees what the model's own `predict` gives.

A model is fitted on one kind of table, saved in each of its forms, and given each variant of that
table. The truth is always the library's estimator on the table as it was fitted.
"""

import pickle
from functools import cache, partial
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skl2onnx
import xgboost
from click.testing import CliRunner
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from skops import io as skops

import trustmo as tm
from trustmo import ensemble, imbalance
from trustmo.cli import main
from trustmo.models.feeding import table_for
from trustmo.models.wrapping import wrap_model

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

N = 240
RNG = np.random.default_rng(0)
# Two names that LightGBM and ONNX spell in their own ways, and values that single precision holds.
NUMBERS = pd.DataFrame(
    {
        "net income": RNG.integers(-200, 200, N) / 64,
        "30 days late": RNG.integers(0, 3, N).astype(float),
        "debt": RNG.integers(-2, 3, N) / 2,
    }
)
# Levels out of order, so that codes from a sorted list would be wrong.
MIXED = NUMBERS.assign(
    branch=pd.Categorical(RNG.choice(["01", "02", "10"], N), ["10", "01", "02"]),
    band=pd.Categorical(RNG.choice([5, 7, 9], N), [9, 5, 7]),
)
TABLES = {
    "numbers": NUMBERS,
    "mixed": MIXED,
    "array": NUMBERS.to_numpy(),
    "sparse": sparse.csr_matrix(NUMBERS.clip(lower=0)),
}
SEX = pd.Series(RNG.choice(["f", "m"], N), name="sex")
MERIT = NUMBERS @ [1.0, -1.0, -1.0] + 2 * (MIXED.branch == "01") + 2 * (MIXED.band == 5)
TARGETS = {
    "binary": (MERIT > 0.3).astype(int),
    "multiclass": pd.Series(np.digitize(MERIT, [-1, 1.5])),
    "regression": MERIT,
}


def linear(task, table):
    last = Ridge() if task == "regression" else LogisticRegression()
    if table != "mixed":
        return last
    encoder = (OneHotEncoder(), ["branch", "band"])
    return make_pipeline(make_column_transformer(encoder, remainder="passthrough"), last)


def xgb(task, table):
    kind = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
    return kind(n_estimators=6, max_depth=3, enable_categorical=True, n_jobs=1)


def lgbm(task, table):
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    return kind(n_estimators=8, min_data_per_group=5, verbose=-1, n_jobs=1)


def cat(task, table):
    kind = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
    categories = ["branch", "band"] if table == "mixed" else None
    return kind(
        8, depth=3, cat_features=categories, verbose=0, thread_count=1, allow_writing_files=False
    )


ESTIMATORS = {"sklearn": linear, "onnx": linear, "xgboost": xgb, "lightgbm": lgbm, "catboost": cat}


@cache
def fitted(library, task="binary", table="numbers"):
    return ESTIMATORS[library](task, table).fit(TABLES[table], TARGETS[task])


def saved(model, name):
    model.save_model(name)
    return Path(name)


@cache
def graph(task, table):
    X, model = TABLES[table], fitted("onnx", task, table)
    if table == "numbers":
        # An input for each column needs a transformer that names them.
        whole = make_column_transformer(("passthrough", list(X)))
        model = make_pipeline(whole, linear(task, table)).fit(X, TARGETS[task])
    if table == "mixed":
        X = X.astype({"branch": object, "band": "int64"})
    example = X.head(1) if isinstance(X, pd.DataFrame) else np.zeros((1, 3))
    if isinstance(X, pd.DataFrame):
        example = example.astype(dict.fromkeys(NUMBERS, "float32"))
    else:
        example = example.astype("float32")
    types = skl2onnx.algebra.type_helper.guess_initial_types(example, None)
    return skl2onnx.convert_sklearn(model, initial_types=types, target_opset=OPSET)


def onnx_file(task, table):
    Path("model.onnx").write_bytes(graph(task, table).SerializeToString())
    return Path("model.onnx")


OPSET = {"": 15, "ai.onnx.ml": 2}
FORMS = {
    "sklearn estimator": lambda model: model,
    "xgboost estimator": lambda model: model,
    "xgboost booster": lambda model: model.get_booster(),
    "xgboost json": partial(saved, name="model.json"),
    "xgboost ubj": partial(saved, name="model.ubj"),
    "lightgbm estimator": lambda model: model,
    "lightgbm booster": lambda model: model.booster_,
    "lightgbm txt": lambda model: saved(model.booster_, "model.txt"),
    "catboost estimator": lambda model: model,
    "catboost pickled": lambda model: pickle.loads(pickle.dumps(model)),
    "catboost pipeline": make_pipeline,
    "catboost booster": lambda model: catboost.CatBoost().load_model(saved(model, "model.cbm")),
    "catboost cbm": partial(saved, name="model.cbm"),
    "onnx graph": None,
    "onnx file": None,
}
FILES = ["xgboost json", "xgboost ubj", "lightgbm txt", "catboost cbm", "onnx file"]
ONE_OF_EACH = ["sklearn estimator", "xgboost booster", "catboost pickled", *FILES[2::2]]


def in_form(form, task="binary", table="numbers"):
    """The library's estimator, and the same model in this form."""
    library = form.split()[0]
    estimator = fitted(library, task, table)
    if library == "onnx":
        return estimator, (graph if form == "onnx graph" else onnx_file)(task, table)
    return estimator, FORMS[form](estimator)


def backwards(X):
    return X[X.columns[::-1]]


def other_level_order(X):
    return X.assign(
        branch=X.branch.cat.reorder_categories(["01", "02", "10"]),
        band=X.band.cat.reorder_categories([5, 7, 9]),
    )


VARIANTS = {
    "as fitted": ("numbers", lambda X: X),
    "reordered, with another column": ("numbers", lambda X: backwards(X.assign(sex=SEX))),
    "as an array": ("numbers", lambda X: X.to_numpy()),
    "nullable": ("numbers", lambda X: X.convert_dtypes()),
    "categorical": ("mixed", backwards),
    "levels in another order": ("mixed", other_level_order),
    "levels as plain values": ("mixed", lambda X: X.astype({"branch": str, "band": int})),
    "nullable levels": ("mixed", lambda X: X.astype({"branch": "string", "band": "Int64"})),
    "unnamed": ("array", lambda X: X),
    "unnamed, given names": ("array", lambda X: NUMBERS),
    "unnamed, nullable": ("array", lambda X: NUMBERS.convert_dtypes()),
    "sparse": ("sparse", lambda X: X),
    "sparse by column": ("sparse", sparse.csc_array),
}


def own_labels(estimator, X):
    return np.ravel(estimator.predict(X))


def assert_reads(model, given, estimator, X):
    wrapped, table = wrap_model(model, given), table_for(model, given)
    if hasattr(estimator, "predict_proba"):
        assert wrapped.kind == "probability"
        np.testing.assert_allclose(wrapped.outputs(table), estimator.predict_proba(X), atol=1e-5)
        labels = np.array(wrapped.classes)[wrapped.decisions(table)]
        np.testing.assert_array_equal(labels, own_labels(estimator, X))
    else:
        assert wrapped.classes is None
        np.testing.assert_allclose(wrapped.outputs(table)[:, 0], estimator.predict(X), atol=1e-5)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_input(form, variant):
    table, change = VARIANTS[variant]
    estimator, model = in_form(form, table=table)
    assert_reads(model, change(TABLES[table]), estimator, TABLES[table])


@pytest.mark.parametrize("task", ["multiclass", "regression"])
@pytest.mark.parametrize("form", FORMS)
def test_every_task(form, task):
    estimator, model = in_form(form, task, "mixed")
    assert_reads(model, backwards(MIXED), estimator, MIXED)


@pytest.mark.parametrize("table", ["numbers", "array"])
@pytest.mark.parametrize("form", [f for f in FORMS if not f.startswith(("sklearn", "onnx"))])
def test_na_is_a_missing_value(form, table):
    estimator, model = in_form(form, table=table)
    X = NUMBERS.mask(NUMBERS > 1)
    own = X if table == "numbers" else X.to_numpy()
    assert_reads(model, X.convert_dtypes(), estimator, own)


@pytest.mark.parametrize("form", FORMS)
def test_a_renamed_column_is_refused(form):
    with pytest.raises(tm.InputError, match="lacks the columns 'debt'"):
        wrap_model(in_form(form)[1], NUMBERS.rename(columns={"debt": "loans"}))


def reading(result):
    return " ".join(found.detail for found in result.findings if found.code == "model.reading")


def counts(predicted):
    return tm.audit_predictions(
        TARGETS["binary"], predicted, sensitive_features=SEX
    ).fairness.counts


audit = partial(tm.audit, y=TARGETS["binary"], sensitive_features=SEX, explainers=[])


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("form", ONE_OF_EACH)
def test_a_finding_gives_the_order_of_unnamed_inputs(form, task):
    result = audit(in_form(form, task, "array")[1], NUMBERS, y=TARGETS[task])
    assert "'net income', '30 days late' and 'debt'" in reading(result)


# Each public call, with a table that only the one door gets right.
DOORS = [
    *((form, "mixed", backwards(MIXED.astype({"branch": str}))) for form in ONE_OF_EACH),
    ("xgboost estimator", "sparse", TABLES["sparse"]),
    ("sklearn estimator", "sparse", TABLES["sparse"]),
]
every_door = pytest.mark.parametrize(
    ("form", "table", "given"), DOORS, ids=[f"{form}, {table}" for form, table, _ in DOORS]
)


@every_door
def test_audits(form, table, given):
    estimator, model = in_form(form, table=table)
    predicted = own_labels(estimator, TABLES[table])
    result = audit(model, given)
    assert result.fairness.counts.equals(counts(predicted))
    assert "probes.failed" not in [found.code for found in result.findings]
    stored = tm.audit_predictions(None, predicted, sensitive_features=SEX, X=given)
    assert len(stored.fairness.column_roles) == given.shape[1]


@every_door
def test_explanations(form, table, given):
    estimator, model = in_form(form, table=table)
    probabilities = estimator.predict_proba(TABLES[table])[:, 1]
    explained = tm.MOFAE(model, given, target=1, background=2).fit(given[:2]).explain(given[:20])
    np.testing.assert_allclose(explained.outputs, probabilities[:20], atol=1e-5)
    codes = tm.reason_codes(model, given[:20], given, background=2, stability_runs=0)
    assert codes.effects.index.tolist() == np.flatnonzero(probabilities[:20] < 0.5).tolist()

    seen = []

    def spy(predict, rows, background):
        seen.extend(predict(rows))
        return np.ones(rows.shape)

    options = {"n_rows": 2, "background": 2, "diversity_rows": 0, "output": "probability"}
    tm.compare_explainers(model, given, explainers={"spy": spy}, target=1, **options)
    # The sanity checks, which come last, pass other models.
    real = np.array(seen[:20])
    assert len(real) == 20 and np.isclose(real[:, None], probabilities, atol=1e-5).any(axis=1).all()


@every_door
def test_training_data(form, table, given):
    estimator, model = in_form(form, table=table)
    y, held, train = TARGETS["binary"].to_numpy(), slice(120), slice(120, None)
    result = tm.audit(
        model,
        given[held],
        y[held],
        sensitive_features=SEX[held].to_numpy(),
        explainers=[],
        X_train=backwards(given[train]) if table == "mixed" else given[train],
        y_train=y[train],
        sensitive_train=SEX[train].to_numpy(),
        alternatives={
            "population_size": 4,
            "generations": 1,
            "min_class_rows": 5,
            "retrain_seeds": 1,
            "cv": 2,
        },
    )
    search = result.record.alternatives
    error = (own_labels(estimator, TABLES[table]) != y)[held].mean()
    assert search.audited[search.measures.index(("error", None))] == pytest.approx(error, abs=1e-6)


@pytest.mark.parametrize("table", ["mixed", "sparse"])
def test_a_list_of_members(table):
    estimators, models = zip(*(in_form(form, table=table) for form in ONE_OF_EACH), strict=True)
    X, y = TABLES[table], TARGETS["binary"]
    given = backwards(X) if table == "mixed" else X
    mean = np.mean([estimator.predict_proba(X) for estimator in estimators], axis=0)
    combined = ensemble.combine(models, given, y, "mean")
    np.testing.assert_allclose(combined.predict_proba(X), mean, atol=1e-5)
    assert audit(combined, given).fairness.counts.equals(counts(mean.argmax(axis=1)))
    wrong = np.array([own_labels(estimator, X) != y for estimator in estimators])
    differing = (wrong[:, None] != wrong).mean(axis=2)[np.triu_indices(len(wrong), 1)]
    assert ensemble.diversity(models, given, y)["disagreement"] == pytest.approx(differing.mean())


@pytest.mark.parametrize("variant", [v for v in VARIANTS if VARIANTS[v][0] != "mixed"])
def test_the_members_of_a_forest(variant):
    table, change = VARIANTS[variant]
    X, y = TABLES[table], TARGETS["binary"]
    forest = RandomForestClassifier(4, random_state=0).fit(X, y)
    combined = ensemble.combine(forest, change(X), y, "mean")
    np.testing.assert_allclose(combined.predict_proba(change(X)), forest.predict_proba(X))


@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.NegativeCorrelationClassifier(2, epochs=3),
        imbalance.AdaBoostNCClassifier(n_estimators=2),
        imbalance.OnlineBaggingClassifier(n_members=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_our_estimators_take_sparse_and_nullable_tables(estimator):
    y, matrix = TARGETS["binary"], TABLES["sparse"]
    X = NUMBERS.mask(NUMBERS > 2)
    for plain, other in ((matrix.toarray(), matrix), (X, X.convert_dtypes())):
        expected = estimator.fit(plain, y).predict_proba(plain)
        np.testing.assert_allclose(estimator.fit(other, y).predict_proba(other), expected)
    assert_reads(estimator, backwards(X), estimator, X)


@pytest.mark.parametrize(("library", "table"), [("lightgbm", "numbers"), ("xgboost", "sparse")])
def test_a_fair_ensemble_corrects_the_scores_that_its_fitted_model_gives(library, table):
    X, estimator = TABLES[table], fitted(library, table=table)
    given = backwards(X) if table == "numbers" else X
    fair = ensemble.FairEnsembleClassifier(
        estimator, prefit=True, population_size=4, generations=1, pos_label=1
    ).fit(given, TARGETS["binary"], sensitive_features=SEX)
    assert (fair.predict(given) == estimator.predict(X)).mean() > 0.9


def command(data, model):
    options = "--target y --sensitive sex --explainer none --json audit.json"
    ran = CliRunner().invoke(main, f"audit {data} --model {model} {options}")
    assert ran.exit_code == 0, ran.output
    return tm.load_audit("audit.json").fairness.counts


@pytest.mark.parametrize("data", ["rows.csv", "rows.parquet"])
@pytest.mark.parametrize("form", FILES)
def test_the_command(form, data):
    estimator, path = in_form(form, table="mixed")
    rows = backwards(MIXED).assign(sex=SEX, y=TARGETS["binary"])
    rows.to_csv(data, index=False) if data == "rows.csv" else rows.to_parquet(data)
    assert command(data, path).equals(counts(own_labels(estimator, MIXED)))


def test_the_command_with_skops():
    model = HistGradientBoostingClassifier(max_iter=5).fit(MIXED, TARGETS["binary"])
    skops.dump(model, "model.skops")
    backwards(MIXED).assign(sex=SEX, y=TARGETS["binary"]).to_csv("rows.csv", index=False)
    assert command("rows.csv", "model.skops").equals(counts(model.predict(MIXED)))
