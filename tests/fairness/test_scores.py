import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import trustmo as tm

RNG = np.random.default_rng(0)
GROUPS = RNG.choice(list("abc"), 3_000)
SCORE = (RNG.integers(1, 99, 3_000) + 0.5) / 100
TRUE = RNG.random(3_000) < SCORE * np.where(GROUPS == "a", 0.6, 1)
WEIGHT = RNG.integers(1, 4, 3_000)


def audited(**options):
    return tm.audit_predictions(TRUE, y_score=SCORE, sensitive_features=GROUPS, **options)


def values(result, metric):
    return result.fairness.by_group.query("metric == @metric").set_index("group")["value"]


@pytest.mark.parametrize("weight", [np.ones(3_000), WEIGHT])
def test_metrics_agree_with_scikit_learn(weight):
    result = audited(sample_weight=weight)
    for group in "abc":
        true, score, own = (column[group == GROUPS] for column in (TRUE, SCORE, weight))
        expected = {
            "roc_auc": metrics.roc_auc_score(true, score, sample_weight=own),
            "brier_score": metrics.brier_score_loss(true, score, sample_weight=own),
            "mean_score_of_positives": np.average(score[true], weights=own[true]),
            "mean_score_of_negatives": np.average(score[~true], weights=own[~true]),
            "scoring_rate": np.average(
                score > np.median(np.repeat(SCORE, weight.astype(int))), weights=own
            ),
        }
        assert {name: values(result, name)[group] for name in expected} == pytest.approx(
            expected, abs=1e-12
        )


def test_calibration_agrees_with_scikit_learn_and_the_miscalibrated_group_fails():
    result = audited().fairness
    observed, mean = calibration_curve(TRUE[GROUPS == "a"], SCORE[GROUPS == "a"], n_bins=10)
    np.testing.assert_allclose(
        result.calibration.query("group == 'a'")[["value", "mean_score"]].T, [observed, mean]
    )
    assert result.definitions.set_index("criterion").loc["calibration", "status"] == "fail"


def test_gaps_at_other_thresholds_agree_with_fairlearn():
    table = audited().fairness.thresholds.set_index(["threshold", "metric"])["value"]
    for threshold in table.index.levels[0][::6]:
        for peer in (demographic_parity_difference, equalized_odds_difference):
            expected = peer(TRUE, threshold <= SCORE, sensitive_features=GROUPS)
            assert table[threshold, peer.__name__] == pytest.approx(expected, abs=1e-12)


def test_a_score_is_cut_at_the_threshold():
    assert values(audited(threshold=0.705), "selection_rate")["b"] == np.mean(
        SCORE[GROUPS == "b"] >= 0.705
    )


def test_a_risk_score_is_not_read_as_merit():
    outcome = np.where(TRUE, "default", "repaid")
    options = {"y_score": SCORE, "sensitive_features": GROUPS, "favorable_label": "repaid"}
    for truth in (outcome, None):
        with pytest.raises(tm.InputError, match="pos_label"):
            tm.audit_predictions(truth, **options)
        result = tm.audit_predictions(truth, pos_label="default", **options)
        assert values(result, "selection_rate")["b"] == np.mean(SCORE[GROUPS == "b"] < 0.5)
    with pytest.raises(tm.InputError, match="threshold"):
        tm.audit_predictions(TRUE, y_score=SCORE * 800, sensitive_features=GROUPS)


def test_without_scores_their_criteria_are_not_run():
    table = tm.audit_predictions(TRUE, SCORE > 0.5, sensitive_features=GROUPS).fairness.definitions
    skipped = table.query("status == 'not run'")
    assert set(skipped["family"]) == {
        "Predicted outcome",
        "Probabilities",
        "Similarity",
        "Causal reasoning",
    }
    assert skipped["note"].str.startswith("needs").all()


def test_a_regression_is_audited_on_its_errors():
    true = 100 + RNG.normal(0, 10, 3_000)
    predicted = true + RNG.normal(0, np.where(GROUPS == "a", 6, 3))
    result = tm.audit_predictions(true, predicted, sensitive_features=GROUPS)
    own = GROUPS == "a"
    assert values(result, "mean_absolute_error")["a"] == pytest.approx(
        metrics.mean_absolute_error(true[own], predicted[own])
    )
    assert values(result, "root_mean_squared_error")["a"] == pytest.approx(
        metrics.root_mean_squared_error(true[own], predicted[own])
    )
    row = result.fairness.by_group.query("metric == 'mean_prediction'").iloc[0]
    interval = stats.ttest_1samp(predicted[own], 0).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(interval, abs=0.01)
    assert result.findings[0].title.startswith("Errors are larger for group a")
    assert "Error parity" in result.to_html()
    by_model = tm.audit(
        lambda X: X["p"],
        pd.DataFrame({"p": predicted}),
        true,
        sensitive_features=GROUPS,
        explainers=[],
    )
    pd.testing.assert_frame_equal(by_model.fairness.by_group, result.fairness.by_group)


def test_whole_numbers_that_could_be_classes_or_amounts_must_be_named():
    counts = np.arange(3_000) % 40
    with pytest.raises(tm.InputError, match="classes or amounts"):
        tm.audit_predictions(counts, counts, sensitive_features=GROUPS)
    assert not tm.audit_predictions(
        counts, counts, sensitive_features=GROUPS, task="regression"
    ).fairness.classes
