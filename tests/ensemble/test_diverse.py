import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import ensemble as peer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import trustmo as tm
from trustmo import ensemble
from trustmo.ensemble.combining import COMBINERS, Combiner, rank_weights
from trustmo.ensemble.disagreement import diversity_of, failure_credit
from trustmo.ensemble.negative_correlation import ncl_gradient

WRONG = np.array([[c == "0" for c in row] for row in ("111100", "110110", "101111")])
X, Y = tm.datasets.load_wine(return_X_y=True)


def test_the_ncl_gradient():
    outputs = np.array([0.2, 0.6, 1])
    assert ncl_gradient(outputs, 1, 0.5) == pytest.approx([-0.6, -0.4, -0.2])
    assert ncl_gradient(outputs, 1, 1) == pytest.approx([-0.4] * 3)


def test_a_stronger_penalty_spreads_the_members():
    spreads = [
        ensemble.NegativeCorrelationClassifier(strength=s)
        .fit(X, Y)
        .member_outputs(X)
        .var(axis=0)
        .mean()
        for s in (0, 0.95)
    ]
    assert spreads[1] > 3 * spreads[0]


def test_the_six_measures_and_failure_credit():
    assert diversity_of(WRONG).tolist() == pytest.approx([-0.5, 4 / 9, 1 / 18, 4 / 27, 2 / 3, 0.8])
    assert failure_credit(WRONG) == pytest.approx([0.75, 0.75, 1])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(arrays(bool, st.tuples(st.integers(2, 6), st.integers(1, 12))))
def test_kohavi_wolpert_is_a_multiple_of_disagreement(wrong):
    found, count = diversity_of(wrong), len(wrong)
    assert found["kohavi_wolpert"] == pytest.approx(
        found["disagreement"] * (count - 1) / (2 * count)
    )


def test_rank_weights():
    assert rank_weights(np.array([0.3, 0.1, 0.2]), np.log(2)) == pytest.approx(
        np.array([1, 4, 2]) / 7
    )


def test_least_squares_weights_are_inverse_variances_and_a_subset_drops_the_bad():
    outputs = np.random.default_rng(0).normal(size=(4, 20_000, 1)) * np.reshape(
        [1, 1, 2, 30], (4, 1, 1)
    )
    best = 1 / np.array([1, 1, 4, 900])
    assert Combiner.of("least_squares", outputs, 0, 0).weights == pytest.approx(
        best / best.sum(), abs=0.01
    )
    assert Combiner.of("subset", outputs, 0, 0).weights.tolist() == [0.5, 0.5, 0, 0]


@pytest.mark.parametrize(
    "model",
    [
        peer.RandomForestClassifier(5),
        peer.BaggingClassifier(n_estimators=5, max_features=0.5, max_samples=5),
        peer.VotingClassifier([("a", GaussianNB()), ("b", LogisticRegression())], voting="soft"),
        make_pipeline(StandardScaler(), peer.ExtraTreesClassifier(4)),
    ],
)
def test_the_mean_of_a_users_members_is_that_ensembles_own_answer(model):
    model.fit(X[::2], Y[::2])
    np.testing.assert_allclose(
        ensemble.combine(model, X, Y, "mean").predict_proba(X), model.predict_proba(X)
    )
    assert 0 < ensemble.diversity(model, X, Y)["disagreement"] < 1


@pytest.mark.parametrize("method", COMBINERS)
def test_every_combiner_works_for_classes_and_amounts(method):
    boosted = peer.AdaBoostClassifier(n_estimators=9, random_state=0).fit(X, Y)
    assert (ensemble.combine(boosted, X, Y, method).predict(X) == Y).mean() > 0.6
    forest = peer.RandomForestRegressor(5, random_state=0).fit(X, X.alcohol)
    assert (
        np.abs(ensemble.combine(forest, X, X.alcohol, method).predict(X) - X.alcohol).mean() < 0.05
    )


def test_members_that_predict_residuals_are_refused():
    with pytest.raises(tm.InputTypeError, match="not an ensemble whose members"):
        ensemble.diversity(peer.GradientBoostingClassifier(n_estimators=2).fit(X, Y), X, Y)


def test_a_front_of_class_recalls_is_non_dominated_and_true():
    X, y = tm.datasets.load_glass(return_X_y=True)
    model = ensemble.ParetoEnsembleClassifier(
        "class_recall", population_size=10, generations=3
    ).fit(X, y)
    right = model.classes_[model.member_outputs(X).argmax(axis=-1)] == y.to_numpy()
    assert model.front_["recall of container"].tolist() == pytest.approx(
        right[:, y == "container"].mean(axis=1)
    )
    points = model.front_.to_numpy()
    assert not (
        (points[:, None] >= points).all(axis=2) & (points[:, None] > points).any(axis=2)
    ).any()


def test_the_effort_ensemble_has_the_best_on_each_measure_and_refuses_no_effort():
    model = ensemble.ParetoEnsembleRegressor(
        ["mmre", "pred25", "lsd"], selection="best", generations=2
    )
    model.fit(X.drop(columns="proline"), X.proline)
    members = model.member_outputs(X.drop(columns="proline"))[..., 0]
    assert ensemble.effort_scores(X.proline, members[0])["mmre"] == pytest.approx(
        model.front_["mmre"].min()
    )
    assert ensemble.effort_scores(X.proline, members[2])["lsd"] == pytest.approx(
        model.front_["lsd"].min()
    )
    with pytest.raises(tm.InputError, match="above 0"):
        model.fit(X, X.proline - X.proline.min())


def test_members_vote_by_their_own_predictions():
    X, y = tm.datasets.load_german(return_X_y=True)
    X = X[["age", "duration_months"]]
    members = [
        FixedThresholdClassifier(LogisticRegression(), threshold=t).fit(X, y)
        for t in (0.6, 0.7, 0.8)
    ]
    votes = [member.predict(X) for member in members]
    apart = np.mean([votes[i] != votes[j] for i, j in ((0, 1), (0, 2), (1, 2))])
    assert ensemble.diversity(members, X, y)["disagreement"] == pytest.approx(apart)
    assert np.array_equal(ensemble.combine(members, X, y, "vote").predict(X), votes[1])
