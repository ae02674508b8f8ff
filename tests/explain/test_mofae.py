import moocore
import numpy as np
import pandas as pd
import pytest
from pymoo.algorithms.moo.nsga2 import NSGA2

import trustmo as tm

WEIGHTS = np.array([8, -4, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0])
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 10)), columns=list("abcdefghij"))


def linear(X):
    return X @ WEIGHTS


@pytest.fixture(scope="module")
def mofae():
    return tm.MOFAE(linear, TABLE, background=np.zeros((1, 10))).fit(TABLE.head(40))


@pytest.fixture(scope="module")
def front(mofae):
    return mofae.front(pd.Series(1.0, TABLE.columns))


def test_the_front_is_non_dominated(front):
    assert list(front.objectives) == ["faithfulness", "sensitivity", "complexity"]
    assert len(front) > 10
    assert moocore.is_nondominated(front.objectives.to_numpy() * [-1, 1, 1]).all()
    assert front.attributions.index.equals(front.objectives.index)
    assert np.all(np.diff(front.hypervolumes) >= -1e-12)


def test_the_ends_of_the_front_are_the_known_ones(front):
    np.testing.assert_allclose(front.select("most_faithful"), WEIGHTS, atol=1e-9)
    assert front.select("simplest").loc[lambda v: v != 0].index.tolist() == ["a"]


def test_signs_are_the_models_and_an_unused_column_gets_nothing(front):
    assert (front.attributions * WEIGHTS >= 0).all(axis=None)
    assert (front.attributions["j"] == 0).all()


def test_objectives_describe_their_attributions(front):
    shares = front.attributions.abs().div(front.attributions.abs().sum(axis=1), axis=0)
    entropy = -(shares * np.log(shares.where(shares > 0))).sum(axis=1)
    np.testing.assert_allclose(front.objectives["complexity"], entropy, atol=1e-12)


def test_limits_and_weights(front):
    two = front.select(max_features=2)
    assert two[two != 0].index.tolist() == ["a", "b"]
    assert (
        front.objectives.loc[front.select("simplest", faithfulness=0.99).name, "faithfulness"]
        >= 0.99
    )
    assert front.select({"faithfulness": 1}).name == front.select("most_faithful").name
    with pytest.raises(tm.InputError, match="No solution meets"):
        front.select(faithfulness=0.999, complexity=0.1)
    with pytest.raises(tm.InputError, match="Did you mean 'knee'"):
        front.select("kne")


def test_the_recipe_is_short_and_faithful_on_new_rows(mofae):
    rows = TABLE.tail(150)
    values, truth = mofae.explain(rows).values, rows * WEIGHTS
    assert values.index.equals(rows.index) and values.columns.equals(rows.columns)
    assert (values != 0).sum(axis=1).mean() < 4
    assert ((values - truth) ** 2).sum().sum() < 0.03 * (truth**2).sum().sum()


def test_a_rows_explanation_ignores_the_other_rows(mofae):
    together = mofae.explain(TABLE.iloc[::-1]).values.loc[[7]]
    pd.testing.assert_frame_equal(together, mofae.explain(TABLE.loc[[7]]).values)


def test_another_recipe_can_be_selected():
    mofae = tm.MOFAE(linear, TABLE).fit(TABLE.head(20)).select("simplest")
    assert ((mofae.explain(TABLE.tail(9)).values != 0).sum(axis=1) == 1).all()
    assert mofae.recipes_.query("selected")["features"].tolist() == [1]


def test_a_pipeline_is_explained_in_the_users_columns(loans, lender):
    X, _ = loans
    yes, no = (tm.MOFAE(lender, X, target=label).fit(X.head(20)) for label in ("yes", "no"))
    found = yes.explain(X.head(30)[X.columns[::-1]])
    assert list(found.values) == list(X)
    np.testing.assert_allclose(found.outputs, lender.predict_proba(X.head(30))[:, 1])
    assert (found.values["sex"] * np.where(X.sex.head(30) == "male", 1, -1) >= 0).all()
    np.testing.assert_allclose(
        yes.front(X.iloc[0]).select("most_faithful"),
        -no.front(X.iloc[0].to_dict()).select("most_faithful"),
        atol=0.01,
    )


def test_either_of_two_sufficient_features_gets_credit():
    table = pd.DataFrame(np.ones((5, 3)), columns=list("abc"))
    mofae = tm.MOFAE(
        lambda X: X.a.combine(X.b, max), table, background=0 * table, task="regression"
    )
    best = mofae.front(table.iloc[0]).select("most_faithful")
    assert best.a == pytest.approx(best.b) and best.a > 0 and best.c == 0


def test_a_flat_model_says_so():
    mofae = tm.MOFAE(lambda X: np.full(len(X), 0.3), TABLE, task="regression")
    front = mofae.front(TABLE.iloc[0])
    assert "flat" in front.note and front.objectives.isna().all(axis=None)
    assert (front.select("knee") == 0).all()
    assert (mofae.fit(TABLE.head(5)).explain(TABLE.head(2)).values == 0).all(axis=None)


@pytest.mark.parametrize("columns", [["a"], ["a", "b"]])
def test_one_or_two_features(columns):
    table = TABLE[columns]
    mofae = tm.MOFAE(lambda X: 2 * X.a, table, background=0 * table.head(1)).fit(table.head(10))
    np.testing.assert_allclose(mofae.explain(table.head(5)).values["a"], 2 * table.a.head(5))
    assert mofae.front(table.iloc[0]).select()["a"] == pytest.approx(2 * table.a[0])


def test_own_objective_and_algorithm():
    mofae = tm.MOFAE(
        linear, TABLE, objectives={"uses_a": lambda g: g["a"].abs()}, algorithm=NSGA2(pop_size=40)
    )
    front = mofae.front(TABLE.iloc[0])
    np.testing.assert_allclose(front.objectives["uses_a"], front.attributions["a"].abs())
    assert front.select("uses_a")["a"] == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.front(TABLE.head(2)), "takes one row"),
        (lambda m: m.front(TABLE.iloc[0].drop("c")), "lacks the columns 'c'"),
        (lambda m: m.explain(TABLE.head(0)), "empty"),
        (lambda m: tm.MOFAE(linear, TABLE).explain(TABLE), "Call fit first"),
        (lambda m: tm.MOFAE(linear, TABLE, target="yes"), "predicts amounts"),
        (
            lambda m: tm.MOFAE(linear, TABLE, objectives={"x": len}).front(TABLE.iloc[0]),
            "'x' failed",
        ),
    ],
)
def test_bad_input_is_named(mofae, call, message):
    with pytest.raises(tm.TrustmoError, match=message):
        call(mofae)


def test_saved_recipes_give_the_same_explanations_and_hold_no_rows(loans, lender, tmp_path):
    X, _ = loans
    mofae = tm.MOFAE(lender, X, target="no", random_state=3).fit(X.head(10)).select(2)
    path = mofae.save(tmp_path / "recipes.json")
    loaded = tm.MOFAE.load(path, lender, X)
    pd.testing.assert_frame_equal(loaded.explain(X.tail()).values, mofae.explain(X.tail()).values)
    pd.testing.assert_frame_equal(loaded.select("knee").recipes_, mofae.select("knee").recipes_)
    assert "female" not in path.read_text()
    with pytest.raises(tm.InputError, match="does not give the background"):
        tm.MOFAE.load(path, lender, X.iloc[::-1])
    path.write_text(path.read_text().replace('"selected":2', '"selected":2000'))
    with pytest.raises(tm.InputError, match="damaged"):
        tm.MOFAE.load(path, lender, X)


def test_recipes_for_other_columns_are_refused(mofae, tmp_path):
    with pytest.raises(tm.InputError, match="in that order"):
        tm.MOFAE.load(mofae.save(tmp_path / "r.json"), linear, TABLE[TABLE.columns[::-1]])


def test_the_vector_encoding_finds_the_known_ends():
    mofae = tm.MOFAE(linear, TABLE, background=np.zeros((1, 10)), encoding="vector")
    front = mofae.front(pd.Series(1.0, TABLE.columns))
    np.testing.assert_allclose(front.select("most_faithful"), WEIGHTS, atol=1e-9)
    assert front.objectives["complexity"].min() == 0 and (front.attributions["j"] == 0).all()


@pytest.mark.filterwarnings("error::UserWarning")
def test_recipes_know_the_model_that_they_were_fitted_on(mofae, tmp_path):
    path, zeros = mofae.save(tmp_path / "r.json"), np.zeros((1, 10))
    tm.MOFAE.load(path, lambda X: linear(X).astype("float32"), TABLE, background=zeros)
    for background in (zeros, TABLE.head(3)):
        with pytest.warns(UserWarning, match="fitted on another model"):
            tm.MOFAE.load(path, lambda X: linear(X) + X.j / 10, TABLE, background=background)
    with pytest.warns(UserWarning, match="cannot be checked"):
        tm.MOFAE.load(path, linear, TABLE.tail(50), background=TABLE.head(3))
