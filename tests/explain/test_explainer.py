"""`Explainer` on models other than trees, against the definitions worked out by brute force."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectPercentile, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    Normalizer,
    OneHotEncoder,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import trustmo as tm
from trustmo.core.codebook import Codebook
from trustmo.explain.structure.build import by_model_calls, value_function
from trustmo.explain.structure.calls import ModelCalls
from trustmo.explain.structure.encoded import EncodedCalls
from trustmo.explain.structure.networks import NetworkCalls
from trustmo.models.wrapping import wrap_model

RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(200, 3)), columns=list("abc"))
PEOPLE = NUMBERS.assign(
    b=NUMBERS.b.mask(RNG.random(200) < 0.2),
    job=RNG.choice(list("wxyz"), 200),
    unused=np.arange(200),
)
AMOUNT = NUMBERS.a + NUMBERS.b * NUMBERS.c + (PEOPLE.job == "x") + RNG.normal(size=200) / 2
TWO, THREE = np.where(AMOUNT > 0, "yes", "no"), pd.qcut(AMOUNT, 3, labels=False)
WIDE = pd.DataFrame(RNG.normal(size=(2000, 12))).add_prefix("x")


def encoder(sparse=False):
    return make_column_transformer(
        (OneHotEncoder(), ["job"]),
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["c", "b", "a"]),
        sparse_threshold=float(sparse),
    )


def network(kind=MLPClassifier, **settings):
    return kind(
        hidden_layer_sizes=(6, 4),
        solver="lbfgs",
        max_iter=15,
        alpha=1.0,
        random_state=0,
        **settings,
    )


def coalition_values(predict, rows, background):
    """The mean output `[row, subset]`, with every subset of the features removed."""
    removed = np.array(list(product([False, True], repeat=rows.shape[1])))
    row, subset, donor = np.indices((len(rows), len(removed), len(background))).reshape(3, -1)
    own, others = (
        rows.iloc[row].reset_index(drop=True),
        background.iloc[donor].reset_index(drop=True),
    )
    mixed = own.mask(removed[subset], others)
    outputs = np.asarray(predict(mixed))
    return removed, outputs.reshape(len(rows), len(removed), -1).mean(axis=2)


def brute_force(predict, rows, background):
    removed, values = coalition_values(predict, rows, background)
    d, found = rows.shape[1], np.zeros(rows.shape)
    for j in range(d):
        others = removed[~removed[:, j]].sum(axis=1)
        weights = [1 / (d * comb(d - 1, k)) for k in others]
        found[:, j] = (values[:, ~removed[:, j]] - values[:, removed[:, j]]) @ weights
    return found


def check(model, predict, rows, background, **options):
    explainer = tm.Explainer(model, background, **options)
    found = explainer.explain(rows)
    np.testing.assert_allclose(found.values, brute_force(predict, rows, background), atol=1e-9)
    np.testing.assert_allclose(found.outputs, predict(rows), atol=1e-9)
    np.testing.assert_allclose(found.base_values, predict(background).mean(), atol=1e-9)
    if "unused" in rows:
        assert (found.values["unused"] == 0).all()
    return explainer


@pytest.mark.parametrize(
    ("steps", "y", "margin", "unit", "target"),
    [
        ([encoder(), LogisticRegression()], TWO, "decision_function", "log-odds", None),
        ([encoder(sparse=True), LinearSVC()], TWO, "decision_function", "margin", None),
        ([encoder(), LogisticRegression()], THREE, "decision_function", "margin", 1),
        ([encoder(), PCA(3, whiten=True), Ridge()], AMOUNT, "predict", "value", None),
        ([encoder(), SplineTransformer(), Ridge()], AMOUNT, "predict", "value", None),
    ],
)
@pytest.mark.parametrize("n_background", [1, 20])
def test_linear_models_are_exact_in_their_margin(steps, y, margin, unit, target, n_background):
    model = make_pipeline(*steps).fit(PEOPLE, y)

    def predict(rows):
        return getattr(model, margin)(rows).reshape(len(rows), -1)[:, target or 0]

    explainer = check(model, predict, PEOPLE.tail(6), PEOPLE.head(n_background), target=target)
    assert (explainer.exact, explainer.unit, explainer.note) == (True, unit, "")


def test_the_first_of_two_classes_gets_the_opposite_of_shaps_linear_explainer():
    import shap

    model, X = LogisticRegression().fit(NUMBERS.to_numpy(), TWO), NUMBERS.to_numpy()
    found = tm.Explainer(model, X[:50], target="no").explain(X)
    np.testing.assert_allclose(
        found.values, -shap.LinearExplainer(model, X[:50])(X).values, atol=1e-12
    )


def test_a_log_link_is_exact_in_its_margin_and_says_so():
    model = PoissonRegressor().fit(NUMBERS, np.exp(NUMBERS.a))
    explainer = check(model, lambda X: np.log(model.predict(X)), NUMBERS.tail(3), NUMBERS.head(9))
    assert (explainer.exact, explainer.unit) == (True, "margin")


def test_single_precision_does_not_end_the_closed_form_at_an_output_near_zero():
    X = (NUMBERS + 50).astype("float32")
    model = Ridge().fit(X, (X.a - X.b).astype("float32"))
    explainer = tm.Explainer(model, X)
    explainer.explain(X.iloc[[np.abs(model.predict(X)).argmin()]])
    assert explainer.exact


@pytest.mark.parametrize("seed", range(6))
def test_any_arrangement_of_column_wise_steps_is_exact(seed):
    rng = np.random.default_rng(seed)
    kinds = [
        StandardScaler,
        lambda: SplineTransformer(n_knots=3),
        lambda: make_union(StandardScaler(), FunctionTransformer(np.tanh)),
        lambda: FunctionTransformer(lambda X: np.asarray(X)[:, ::-1] ** 2),
    ]
    parts = [(kinds[k](), list(rng.permutation(3)[: 1 + k % 2])) for k in rng.integers(4, size=3)]
    columns = make_column_transformer(*parts, remainder="passthrough")
    model = make_pipeline(columns, SelectPercentile(f_regression, percentile=70), Ridge())
    model.fit(NUMBERS, AMOUNT)
    assert check(model, model.predict, NUMBERS.tail(3), NUMBERS.head(1 + seed)).exact


def dummies(X):
    return pd.get_dummies(X[["a", "job"]]).reindex(
        columns=["job_z", "a", "job_x"], fill_value=False
    )


def test_a_level_that_the_background_lacks_goes_to_its_own_column():
    model = make_pipeline(FunctionTransformer(dummies), Ridge()).fit(PEOPLE, AMOUNT)
    background, rows = PEOPLE[PEOPLE.job == "w"].head(5), PEOPLE[PEOPLE.job == "x"].head(3)
    assert check(model, model.predict, rows, background).exact


def with_product(X):
    return X.assign(ab=X.a * X.b)


def with_rare_flag(X):
    return X.assign(both=(X.a > 1.5) & (X.b > 1.5))


@pytest.mark.parametrize(
    "step", [Normalizer(), PolynomialFeatures(), KNNImputer(), FunctionTransformer(with_rare_flag)]
)
def test_a_step_that_combines_columns_is_not_called_exact(step):
    model = make_pipeline(step, Ridge()).fit(NUMBERS, AMOUNT)
    # No row has the flag, but a mix of two does.
    background = pd.DataFrame({"a": [2.0, 0, 1], "b": [0.0, 2, 1], "c": [1.0, 2, 3]})
    explainer = check(model, model.predict, NUMBERS.tail(3), background)
    assert not explainer.exact
    assert f"{type(step).__name__} combines several columns" in explainer.note


def test_a_product_that_is_zero_on_the_background_is_caught_on_later_rows():
    model = make_pipeline(FunctionTransformer(with_product), Ridge()).fit(NUMBERS, AMOUNT)
    with pytest.warns(UserWarning, match="combines several columns"):
        explainer = check(
            model, model.predict, NUMBERS.tail(3), NUMBERS.head(4).assign(a=0.0, b=0.0)
        )
    assert (explainer.exact, explainer.unit) == (False, "value")


class KnockOut(LogisticRegression):
    def predict_proba(self, X):
        out = (np.asarray(X)[:, :2] > 5).all(axis=1, keepdims=True)
        return np.where(out, [0.9, 0.1], super().predict_proba(X))


def test_a_subclass_whose_rule_shows_only_on_mixed_rows_is_called():
    model = KnockOut().fit(NUMBERS, TWO)
    rows, background = NUMBERS.tail(2).assign(a=6.0), NUMBERS.head(9).assign(b=6.0)
    explainer = check(model, log_odds(model), rows, background, output="margin")
    assert (explainer.exact, explainer.unit) == (False, "log-odds")


class Doubling(Pipeline):
    def transform(self, X):
        z = super().transform(X)
        return z * (1 + (z[:, :2] > 5).all(axis=1, keepdims=True))


@pytest.mark.parametrize("last", [Ridge(), DecisionTreeRegressor(max_depth=3)])
def test_a_nested_pipeline_with_its_own_code_is_called(last):
    model = make_pipeline(Doubling([("scale", StandardScaler())]), last).fit(NUMBERS, AMOUNT)
    rows, background = NUMBERS.tail(2).assign(a=9.0), NUMBERS.head(9).assign(b=9.0)
    assert not check(model, model.predict, rows, background).exact


def test_rows_that_the_weights_do_not_reproduce_end_the_closed_form():
    model = LogisticRegression().fit(NUMBERS, TWO)
    rows, background = NUMBERS.tail(2), NUMBERS.head(9).assign(c=0.0)
    explainer = tm.Explainer(model, background)
    # No mix of the background's rows shows this change.
    model.coef_ = model.coef_ + np.array([0, 0, 1])
    with pytest.warns(UserWarning, match="could not be reproduced"):
        found = explainer.explain(rows)
    assert (found.exact, found.unit) == (False, "log-odds")
    np.testing.assert_allclose(found.values, brute_force(model.decision_function, rows, background))


@pytest.mark.parametrize(
    "model", [DecisionTreeClassifier(max_features=1), LogisticRegression(), GaussianNB(), network()]
)
def test_a_model_that_was_refitted_is_refused(model):
    grown = isinstance(model, DecisionTreeClassifier)
    model = model.set_params(random_state=0) if grown else model
    explainer = tm.Explainer(model.fit(NUMBERS, TWO), NUMBERS.head(9))
    explainer.explain(NUMBERS.tail(2))
    if grown:
        # It still gives every training row the same output.
        model.set_params(random_state=1).fit(NUMBERS, TWO)
    else:
        model.fit(NUMBERS.head(50), TWO[:50])
    with pytest.raises(tm.ModelError, match="make a new Explainer"):
        explainer.explain(NUMBERS.tail(2))


def test_a_noisy_model_is_not_taken_for_a_refitted_one():
    rng = np.random.default_rng(0)
    explainer = tm.Explainer(lambda X: X.a + rng.normal(size=len(X)) / 1000, NUMBERS.head(9))
    found = explainer.explain(NUMBERS.tail(2)).values
    np.testing.assert_allclose(found.a, NUMBERS.a.tail(2) - NUMBERS.a.head(9).mean(), atol=0.01)


def with_medians(X):
    return X.fillna(X.median()).fillna(0)


@pytest.mark.parametrize("last", [Ridge(), DecisionTreeRegressor(max_depth=3)])
@pytest.mark.parametrize("one_column", [False, True])
def test_a_step_that_looks_at_the_other_rows_is_not_called_exact(last, one_column):
    X, step = PEOPLE[["a", "b", "c"]], FunctionTransformer(with_medians)
    if one_column:
        step = make_column_transformer((step, ["b"]), remainder="passthrough")
    model = make_pipeline(step, last).fit(X, AMOUNT)
    assert "depends on the other rows" in tm.Explainer(model, X.head(30)).note
    explainer = tm.Explainer(model, X.dropna().head(9))
    assert explainer.explain(X.dropna().tail(2)).exact
    with pytest.warns(UserWarning, match="depends on the other rows"):
        assert not explainer.explain(X[X.b.isna()].head(1)).exact


def test_threads_that_bring_different_new_levels_each_get_their_own():
    X = pd.DataFrame(np.eye(4).repeat(2, axis=0)).add_prefix("x")
    step = FunctionTransformer(lambda X: X * 2)
    model = make_pipeline(step, DecisionTreeRegressor()).fit(X, X @ [0, 1, 2, 3])
    rows = [X.iloc[[i]] for i in (2, 4, 6)]
    for _ in range(5):
        with ThreadPoolExecutor(3) as pool:
            found = list(pool.map(tm.Explainer(model, X.head(1)).explain, rows))
        for own, row in zip(found, rows, strict=True):
            np.testing.assert_allclose(own.values, brute_force(model.predict, row, X.head(1)))


def test_rows_of_several_classes_do_not_share_one_of_shaps_plots():
    model = LogisticRegression().fit(NUMBERS, THREE)
    with pytest.raises(tm.InputError, match="Give the Explainer a target"):
        tm.Explainer(model, NUMBERS).explain(NUMBERS).to_shap()
    assert tm.Explainer(model, NUMBERS, target=1).explain(NUMBERS).to_shap().output_names == "1"


def test_an_array_that_could_be_in_either_of_two_orders_is_refused():
    explainer = tm.Explainer(Ridge().fit(NUMBERS, AMOUNT), NUMBERS[["c", "b", "a"]])
    with pytest.raises(tm.InputError, match="does not name its columns"):
        explainer.explain(NUMBERS.to_numpy())


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lambda X: 10 * (X.a > 0) + 5 * (X.b > 0), {}),
        (lambda X: expit(X.a), {"output": "margin"}),
        (lambda X: expit(X.a), {"output": "probability"}),
        (lambda X: expit(X.a), {"target": 1}),
    ],
)
def test_a_function_whose_numbers_could_mean_either_needs_a_task(function, options):
    with pytest.raises(tm.InputError, match="Pass task="):
        tm.Explainer(function, NUMBERS, **options)
    tm.Explainer(function, NUMBERS, task="classification", **options)


def test_a_level_that_xgboost_takes_for_another_is_not_read_as_missing():
    xgboost = pytest.importorskip("xgboost")
    # The level counts only where a is 1, so the row's own output does not show how it was read.
    X = pd.DataFrame(product([0.0, 1.0], "wxyz"), columns=["a", "job"]).astype({"job": "category"})
    model = xgboost.XGBRegressor(n_estimators=1, enable_categorical=True, reg_lambda=0)
    model.fit(X, X.a * (5 + (X.job == "w")))
    explainer = tm.Explainer(model, X)
    with pytest.warns(UserWarning, match="not trained on a level of 'job'"):
        assert not explainer.explain(pd.DataFrame({"a": [0.0], "job": ["q"]})).exact


def probability(model):
    return lambda X: model.predict_proba(X)[:, -1]


def log_odds(model):
    return lambda X: logit(model.predict_proba(X)[:, -1])


@pytest.mark.parametrize(
    ("last", "y", "output", "predictor", "unit", "kind"),
    [
        ([network()], TWO, None, probability, "probability", NetworkCalls),
        ([PCA(3), network(activation="tanh")], THREE, "margin", log_odds, "log-odds", NetworkCalls),
        ([network(MLPRegressor)], AMOUNT, "margin", lambda m: m.predict, "value", NetworkCalls),
        ([LogisticRegression()], TWO, "probability", probability, "probability", NetworkCalls),
        ([SVC()], TWO, "margin", lambda m: m.decision_function, "margin", EncodedCalls),
        ([Normalizer(), LogisticRegression()], TWO, "margin", log_odds, "log-odds", EncodedCalls),
        ([GaussianNB(var_smoothing=1)], TWO, "margin", log_odds, "log-odds", EncodedCalls),
    ],
)
def test_mixing_after_the_encoding_gives_what_the_model_gives(
    last, y, output, predictor, unit, kind
):
    model = make_pipeline(encoder(), *last).fit(PEOPLE, y)
    rows, background, predict = PEOPLE.tail(3), PEOPLE.head(7), predictor(model)
    target = model.classes_[-1] if hasattr(model, "classes_") else None
    explainer = check(model, predict, rows, background, output=output, target=target)
    assert (explainer.exact, explainer.unit) == (False, unit)
    assert explainer.note

    values = pickle.loads(pickle.dumps(value_function(wrap_model(model, rows), rows, output, 0)))
    values = values.with_background(background)
    assert type(values) is kind
    targets = np.full(3, len(values.base_values) - 1)
    removed, means = coalition_values(predict, rows, background)
    drops = means[:, :1] - means
    np.testing.assert_allclose(values.mean_drops(rows, targets, removed), drops, atol=1e-9)
    own = np.array([[3, 9], [30, 1], [17, 17]])
    found = values.mean_drops(rows, targets, removed[own])
    np.testing.assert_allclose(found, np.take_along_axis(drops, own, axis=1), atol=1e-9)
    fitted = np.linalg.lstsq(np.c_[removed, np.ones(len(removed))], drops.T)[0][:-1].T
    np.testing.assert_allclose(values.least_squares(rows, targets), fitted, atol=1e-9)
    book, (codes,) = Codebook.of(PEOPLE.head(30))
    mixed = np.random.default_rng(0).permuted(codes, axis=0)
    np.testing.assert_allclose(
        values.coded(book)(mixed)[:, -1], predict(book.decode(mixed)), atol=1e-9
    )


def test_a_sampled_least_squares_fit_is_the_same_by_weights_and_by_calls():
    X = WIDE.head(200).round()
    model = wrap_model(network().fit(X, TWO), X)
    rows, targets = X.tail(40), np.arange(40) % 2
    quick = value_function(model, X.head(20), None, 0).least_squares(rows, targets)
    plain = by_model_calls(model, X.head(20), None, 0, "").least_squares(rows, targets)
    np.testing.assert_allclose(quick, plain, atol=1e-9)


def test_a_torch_module_is_mixed_after_its_preprocessing():
    torch = pytest.importorskip("torch")
    module = torch.nn.Sequential(torch.nn.Linear(8, 4), torch.nn.Tanh(), torch.nn.Linear(4, 1))
    model = tm.TorchModel(
        module.double(), preprocess=encoder().fit(PEOPLE), classes=[0, 1], output="logits"
    )
    check(model, probability(model), PEOPLE.tail(3), PEOPLE.head(7))
    assert type(value_function(wrap_model(model, PEOPLE), PEOPLE, None, 0)) is EncodedCalls


def test_enumerated_values_equal_shaps_when_it_tries_every_coalition():
    import shap

    X = NUMBERS.to_numpy()
    model = make_pipeline(StandardScaler(), KNeighborsRegressor()).fit(X, AMOUNT)
    expected = shap.KernelExplainer(model.predict, X[:20]).shap_values(X[-3:], silent=True)
    np.testing.assert_allclose(
        tm.Explainer(model, X[:20]).explain(X[-3:]).values, expected, atol=1e-9
    )


def pairs(X):
    return X.x0 * X.x1 + np.sin(X.x2) + X.x3 * X.x0


def triples(X):
    return X.x0 * X.x1 * X.x2 + 2 * X.x3


def test_sampled_permutations_are_exact_for_interactions_of_two():
    rows, background = WIDE.tail(3), WIDE.head(30)
    explainer = tm.Explainer(pairs, background, task="regression")
    found = explainer.explain(rows).values.to_numpy()
    expected = brute_force(pairs, rows.iloc[:, :4], background.iloc[:, :4])
    np.testing.assert_allclose(found[:, :4], expected, atol=1e-12)
    assert not found[:, 4:].any()
    assert not explainer.exact
    assert explainer.note == "the model is a plain function, whose structure cannot be read"


def test_a_large_background_is_sampled_and_the_values_still_add_up():
    counts = []

    def counted(X):
        counts.append(len(X))
        return triples(X)

    rows = WIDE.tail(4)
    explainer = tm.Explainer(counted, WIDE, task="regression")
    found = explainer.explain(rows)
    assert sum(counts) < len(rows) * 20_000
    assert "of the 2,000 background rows, Shapley values take a sample" in explainer.note
    np.testing.assert_allclose(found.values.sum(axis=1), triples(rows) - triples(WIDE).mean())
    expected = brute_force(triples, rows.iloc[:, :4], WIDE.iloc[:, :4])
    np.testing.assert_allclose(found.values.iloc[:, :4], expected, atol=0.1)
    assert not found.values.iloc[:, 4:].any(axis=None)
    np.testing.assert_allclose(explainer.explain(rows.iloc[[2]]).values, found.values.iloc[[2]])


def test_a_rare_output_that_the_sample_misses_is_not_laid_on_unused_columns():
    def rare(X):
        return 2.5 * (WIDE.x1.max() == X.x1)

    found = tm.Explainer(rare, WIDE, task="regression").explain(WIDE.head(1)).values
    np.testing.assert_allclose(found.iloc[0], np.eye(12)[1] * -2.5 / len(WIDE))


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
@pytest.mark.parametrize("bare", [False, True])
def test_by_model_calls_a_boosters_margin_is_its_raw_score(library, bare):
    package = pytest.importorskip(library)
    kind, settings, booster = {
        "xgboost": ("XGBRegressor", {"objective": "count:poisson"}, lambda m: m.get_booster()),
        "lightgbm": (
            "LGBMRegressor",
            {"objective": "poisson", "verbose": -1},
            lambda m: m.booster_,
        ),
        "catboost": (
            "CatBoostRegressor",
            {"objective": "Poisson", "silent": True, "allow_writing_files": False},
            lambda m: m,
        ),
    }[library]
    fitted = getattr(package, kind)(n_estimators=3, **settings).fit(NUMBERS, np.exp(NUMBERS.a))
    model = wrap_model(booster(fitted) if bare else fitted, NUMBERS)
    values = by_model_calls(model, NUMBERS, "margin", 0, "")
    assert (type(values), values.unit) == (ModelCalls, "margin")
    np.testing.assert_allclose(values.outputs(NUMBERS), np.log(model.outputs(NUMBERS)), atol=1e-5)


def test_a_probability_of_zero_has_finite_log_odds():
    def knock_out(X):
        return expit(X.a) * (X.b > 0)

    explainer = tm.Explainer(knock_out, NUMBERS.head(20), output="margin", task="classification")
    found = explainer.explain(NUMBERS.tail(5))
    assert explainer.unit == "log-odds"
    np.testing.assert_allclose(found.values.sum(axis=1), found.outputs - found.base_values)


def test_bad_input_gets_a_clear_error():
    model = Ridge().fit(NUMBERS, AMOUNT)
    with pytest.raises(tm.InputError, match="gives no probabilities"):
        tm.Explainer(model, NUMBERS, output="probability")
    with pytest.raises(tm.InputError, match="gives only labels"):
        tm.Explainer(lambda X: np.where(X.a > 0, "yes", "no"), NUMBERS, output="margin")
    with pytest.raises(tm.InputError, match="lacks the columns"):
        tm.Explainer(model, NUMBERS).explain(NUMBERS[["a", "b"]])
    with pytest.raises(tm.ModelError, match="NaN"):
        tm.Explainer(model, NUMBERS).explain(NUMBERS.assign(a=np.nan))
    with pytest.raises(tm.LimitError, match="limited to 500"):
        tm.Explainer(lambda X: X.sum(axis=1), RNG.normal(size=(3, 501)), task="regression")
