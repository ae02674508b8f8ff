import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from trustmo.explain.errors import NotApplicable
from trustmo.explain.gradients import differentiate
from trustmo.explain.methods.gradient import gradient
from trustmo.explain.methods.gradient_x_input import gradient_x_input
from trustmo.explain.methods.integrated_gradients import integrated_gradients
from trustmo.explain.methods.smoothgrad import smoothgrad
from trustmo.models.wrapping import wrap_model

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(200, 5)) * [1, 2, 0.5, 1, 3], columns=list("abcde"))
SIGNAL = X.a - X.b / 2 + X.c * X.d + RANDOM.normal(size=200)
Y = {"two": SIGNAL > 0, "three": np.digitize(SIGNAL, [-1, 1]), "amount": np.exp(SIGNAL / 3)}
PEOPLE = pd.DataFrame(
    {
        "job": ["rare", *RANDOM.choice(["clerk", "cook", "nurse"], 199)],
        "age": (40 + 10 * X.a).mask(X.e > 4),
        "dropped": X.c,
        "hours": 30 + X.b,
        "constant": 7.0,
    }
)


def network(kind=MLPClassifier, **options):
    return kind(
        hidden_layer_sizes=(12, 8), max_iter=30, learning_rate_init=0.02, random_state=0, **options
    )


def build(estimator, y="two", data=X):
    model = wrap_model(estimator.fit(data, Y[y]), data)
    return model, differentiate(model, data)


def for_people(*steps, sparse=False):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), pre.StandardScaler())
    encode = make_column_transformer(
        (numbers, ["hours", "age"]),
        ("passthrough", ["constant"]),
        (pre.OneHotEncoder(), ["job"]),
        sparse_threshold=float(sparse),
    )
    return make_pipeline(encode, *steps)


def slopes(model, rows, columns, step=1e-6):
    """Central differences of the real model, by row, column and output."""
    moved = [[rows.assign(**{c: rows[c] + s}) for s in (step, -step)] for c in columns]
    return np.stack([model.outputs(up) - model.outputs(down) for up, down in moved], 1) / step / 2


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (lm.LogisticRegression(), "two"),
        (lm.LogisticRegression(), "three"),
        (lm.SGDClassifier(loss="log_loss", alpha=0.1, random_state=0), "three"),
        (lm.RidgeClassifier(), "two"),
        (LinearSVC(), "three"),
        (LinearDiscriminantAnalysis(), "three"),
        (lm.Ridge(), "amount"),
        (lm.PoissonRegressor(), "amount"),
        (network(activation="relu"), "two"),
        (network(activation="tanh"), "three"),
        (network(activation="identity"), "two"),
        (network(MLPRegressor, activation="logistic"), "amount"),
        (make_pipeline(PCA(3), pre.StandardScaler(), network()), "three"),
        (GridSearchCV(make_pipeline("passthrough", lm.Ridge()), {"ridge__alpha": [1]}), "amount"),
        (FixedThresholdClassifier(lm.LogisticRegression(), threshold=0.3), "two"),
        (FrozenEstimator(lm.LogisticRegression().fit(X, Y["two"])), "two"),
    ],
)
def test_gradient_matches_finite_differences(estimator, y):
    model, gradients = build(estimator, y)
    expected = slopes(model, X.head(10), X.columns)
    for target in range(expected.shape[2]):
        found = gradient(gradients, X.head(10), target)
        np.testing.assert_allclose(found, expected[:, :, target], atol=1e-7)


@pytest.mark.parametrize(
    "pipeline",
    [for_people(network(), sparse=True), for_people(make_pipeline(PCA(4), network()))],
)
def test_gradient_through_preprocessing_is_in_scaled_units(pipeline):
    model, gradients = build(pipeline, data=PEOPLE)
    rows = PEOPLE.dropna().head(10)
    scale = pipeline[0].transformers_[0][1][-1].scale_[:2]
    found = gradient(gradients, rows, 1)
    expected = slopes(model, rows, ["hours", "age"])[:, :, 1] * scale
    np.testing.assert_allclose(found[:, [3, 1]], expected, atol=1e-7)
    assert not found[:, [2, 4]].any()


@pytest.mark.parametrize(
    "reference", [PEOPLE, PEOPLE[1:].dropna()], ids=["all", "no rare or missing"]
)
def test_closed_forms_on_a_linear_model(reference):
    pipeline = for_people(lm.Ridge()).fit(PEOPLE, Y["amount"])
    gradients = differentiate(wrap_model(pipeline, PEOPLE), reference)
    z, weights = pipeline[0].transform(PEOPLE), pipeline[-1].coef_
    # z holds hours, age, whether age is missing, the constant, and four jobs.
    owned = np.eye(5)[[3, 1, 1, 4, 0, 0, 0, 0]] * [1, 1, 1, 1, 0]
    held = np.column_stack([np.ones((200, 2)), PEOPLE.age.isna(), z[:, 3:]])

    expected = (held * weights) @ owned
    np.testing.assert_allclose(gradient(gradients, PEOPLE, 0), expected, atol=1e-12)
    np.testing.assert_allclose(smoothgrad(gradients, PEOPLE, 0, seed=1), expected, atol=1e-12)
    np.testing.assert_allclose(
        integrated_gradients(gradients, PEOPLE[:9], PEOPLE[5:], 0),
        ((z[5:] - z[:9].mean(axis=0)) * weights) @ owned,
        atol=1e-12,
    )
    if reference is PEOPLE:
        products = gradient_x_input(gradients, PEOPLE, 0)
        np.testing.assert_allclose(products, (z * weights) @ owned, atol=1e-12)


def test_every_level_of_a_wide_category_is_found():
    data = pd.DataFrame({"size": np.arange(2000.0), "zip": np.arange(2000) % 1000})
    encode = make_column_transformer((pre.OneHotEncoder(), ["zip"]), remainder="passthrough")
    pipeline = make_pipeline(encode, lm.Ridge()).fit(data, np.sin(data.zip))
    found = gradient(differentiate(wrap_model(pipeline, data), data), data, 0)
    np.testing.assert_allclose(found[:, 1], pipeline[-1].coef_[data.zip])


def test_single_precision_arrays():
    array = X.to_numpy(np.float32)
    model = wrap_model(network().fit(array, Y["three"]), array)
    table = pd.DataFrame(array).add_prefix("x")
    shares = integrated_gradients(differentiate(model, table), table[5:6], table[:5], 2)
    outputs = model.outputs(table)[:, 2]
    np.testing.assert_allclose(shares.sum(axis=1), outputs[:5] - outputs[5], atol=2e-3)


@pytest.mark.parametrize("steepness", [1, 300])
def test_integrated_gradients_are_complete(steepness):
    pipeline = for_people(network()).fit(PEOPLE, Y["two"])
    pipeline[-1].coefs_[-1] *= steepness
    model = wrap_model(pipeline, PEOPLE)
    shares = integrated_gradients(differentiate(model, PEOPLE), PEOPLE[30:40], PEOPLE[:30], 1)
    outputs = model.outputs(PEOPLE)[:, 1]
    np.testing.assert_allclose(shares.sum(axis=1), outputs[:30] - outputs[30:40].mean(), atol=2e-3)


def test_smoothgrad_depends_on_the_seed_and_not_on_the_batch():
    _, gradients = build(for_people(network()), data=PEOPLE)
    whole = smoothgrad(gradients, PEOPLE, 1, seed=3)
    copy = pickle.loads(pickle.dumps(gradients))
    np.testing.assert_allclose(smoothgrad(copy, PEOPLE[7:8], 1, seed=3), whole[7:8], atol=1e-12)
    assert not np.allclose(smoothgrad(gradients, PEOPLE, 1, seed=4), whole)


def before_logistic(*steps):
    return make_pipeline(*steps, lm.LogisticRegression())


class Calibrated(lm.LogisticRegression):
    def predict_proba(self, X):
        return 0.01 + 0.98 * super().predict_proba(X)


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (RandomForestClassifier(3), "RandomForestClassifier is made of trees"),
        (HistGradientBoostingClassifier(max_iter=2), "made of trees"),
        (SVC(), "SVC uses a kernel"),
        (KNeighborsClassifier(), "no weights"),
        (lm.SGDClassifier(loss="modified_huber", random_state=0), "clips"),
        (Calibrated(), "could not be reproduced"),
        (before_logistic(pre.PolynomialFeatures(), pre.StandardScaler()), "^PolynomialFeatures"),
        (before_logistic(pre.Normalizer()), "Normalizer combines"),
        (before_logistic(PCA(2), pre.MinMaxScaler(clip=True)), "PCA combines"),
        (before_logistic(pre.FunctionTransformer(lambda t: t - t.mean())), "other rows"),
    ],
)
def test_reasons_for_having_no_gradient(estimator, reason):
    with pytest.raises(NotApplicable, match=reason):
        build(estimator)


def test_one_missing_value_filled_from_other_columns_is_noticed():
    data = X.assign(a=X.a.mask(X.index == 77))
    with pytest.raises(NotApplicable, match="KNNImputer combines"):
        build(before_logistic(KNNImputer()), data=data)


def test_a_function_has_no_gradient():
    with pytest.raises(NotApplicable, match="plain function"):
        differentiate(wrap_model(lambda table: table.a * 2.5, X), X)
