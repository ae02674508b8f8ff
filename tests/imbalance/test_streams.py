import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import recall_score

import trustmo as tm
from trustmo.imbalance import ImbalanceDetector, OnlineBaggingClassifier, prequential_scores
from trustmo.imbalance.streams.bagging import METHODS
from trustmo.imbalance.streams.blending import oversampling_share, sampling_rates

rng = np.random.default_rng(0)
Y = (rng.random(2500) < 0.04).astype(int)
X = rng.normal(size=(2500, 2)) + 1.3 * Y[:, None]


def g_mean(method):
    predicted = OnlineBaggingClassifier(method, n_members=4).predict_then_fit(X, Y)
    return prequential_scores(Y, predicted)["g_mean"].iloc[-1]


def test_worked_values():
    rates = sampling_rates(np.array([[0.1, 0.9]] * 2), np.array([0, 1]))
    assert rates["oob"] == pytest.approx([9, 1]) and rates["uob"] == pytest.approx([1, 1 / 9])
    under_then_over = np.array([0.9, 0.6])
    assert oversampling_share("weob1", under_then_over) == pytest.approx(0.4)
    assert oversampling_share("weob2", under_then_over) == 0


@pytest.mark.parametrize("method", METHODS[:-1])
def test_resampling_beats_plain_online_bagging(method):
    assert g_mean(method) > g_mean("ob") + 0.2


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(1, 149), st.sampled_from(METHODS))
def test_batches_make_no_difference(cut, method):
    rows, labels = X[:150] + 1e6, np.where(np.arange(150) % 60 == 59, -1, Y[:150])
    rows[::7, 0] = np.nan
    whole = OnlineBaggingClassifier(method).fit(rows, labels)
    parts = OnlineBaggingClassifier(method).partial_fit(rows[:cut], labels[:cut])
    parts.partial_fit(rows[cut:], labels[cut:])
    np.testing.assert_allclose(parts.predict_proba(rows), whole.predict_proba(rows), atol=1e-6)


def test_a_class_first_seen_mid_stream_is_learnt_in_constant_memory():
    model = OnlineBaggingClassifier().fit(X[:300], np.where(Y[:300], "m", "z"))
    late = np.where(X[:, 0] < -1, "a late one", np.where(Y, "m", "z"))
    size = len(pickle.dumps(model.partial_fit(X[:500], late[:500])))
    assert model.classes_.tolist() == ["a late one", "m", "z"]
    assert model.partial_fit(X, late).predict([[-2.5, 0]])[0] == "a late one"
    assert abs(len(pickle.dumps(model)) - size) < 20
    with pytest.raises(tm.InputError, match="string and number"):
        model.partial_fit(X[:2], [0, 1])


def test_a_prediction_owes_nothing_to_its_own_label():
    one, other = (
        OnlineBaggingClassifier().predict_then_fit(X[:200], [*Y[:199], last]) for last in (0, 1)
    )
    assert np.array_equal(one, other)


def test_prequential_recalls_end_at_scikit_learns():
    predicted = (X[:, 0] > 0.7).astype(int)
    scores = prequential_scores(Y, predicted)
    assert scores.iloc[-1, :2].tolist() == pytest.approx(recall_score(Y, predicted, average=None))
    assert scores["g_mean"].isna().sum() == Y.argmax()
    assert prequential_scores([1, 1], [1, 0], decay=0.5).iloc[-1, 0] == pytest.approx(1 / 3)


def test_the_detector_follows_a_reversal_and_spares_a_class_that_is_found():
    detector = ImbalanceDetector().partial_fit([0] * 30 + [1], [0] * 31)
    assert detector.status_ == {0: "majority", 1: "minority"}
    assert detector.partial_fit([1] * 30, [1] * 30).status_ == {0: "normal", 1: "normal"}
    assert detector.partial_fit(([0] + [1] * 19) * 9, [1] * 180).status_ == {
        0: "minority",
        1: "majority",
    }


def test_a_stray_class_does_not_stop_undersampling_for_good():
    y = (X[:, 0] > 0) ^ (np.arange(2500) > 1200)
    labels = np.where(np.arange(2500) == 5, 2, y)
    assert (OnlineBaggingClassifier("uob").predict_then_fit(X, labels) == labels)[
        -300:
    ].mean() > 0.85


@pytest.mark.parametrize(
    ("truth", "predicted", "cause"),
    [([0, 1], [0.2, 0.9], "probabilities"), (["yes", "no"], ["Yes", "no"], "spells it 'yes'")],
)
def test_predictions_that_are_not_the_labels_are_refused(truth, predicted, cause):
    with pytest.raises(ValueError, match=cause):
        prequential_scores(truth, predicted)
