"""One error rate for the whole audit, and limits on a scale where they mean something."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportions_ztest

import trustmo as tm
from trustmo.core.groups import Groups
from trustmo.fairness.budget import ErrorBudget
from trustmo.measures.metrics import METRICS


def fair(seed, **options):
    rng = np.random.default_rng(seed)
    score = rng.random(400)
    groups = {"sex": rng.integers(2, size=400), "race": rng.integers(4, size=400)}
    return tm.audit_predictions(
        rng.random(400) < score, score > 0.6, sensitive_features=groups, **options
    )


def row_of(result, metric):
    return result.fairness.disparities.query("metric == @metric").iloc[0]


def test_fair_audits_seldom_fail_anywhere():
    policy = tm.Policy.from_dict({"rule": [{"metric": "equalized_odds_difference", "max": 0.01}]})

    def failing(result):
        failed = (result.fairness.disparities["status"] == "fail").any()
        return failed or result.check(policy).status == "fail"

    assert sum(failing(fair(seed)) for seed in range(40)) <= 3
    assert sum(failing(fair(seed, correction="attribute")) for seed in range(40)) >= 8


def test_the_shares_add_up_to_the_error_rate_and_mirrors_count_once():
    single, crossed = (Groups(name, (), np.zeros(0), tuple(name)) for name in ("a", "ab"))
    compared = [name for name, metric in METRICS.items() if metric.better]
    budget = ErrorBudget.over((groups, name) for groups in (single, crossed) for name in compared)
    assert sum(budget.shares.values()) == pytest.approx(1)
    assert budget.share("a", "true_positive_rate") == budget.share("a", "false_negative_rate")
    assert budget.share("a", "selection_rate") == 4 * budget.share("ab", "selection_rate")


def test_the_unadjusted_test_stands_beside_the_adjusted_one():
    selected = np.r_[np.arange(500) < 200, np.arange(500) < 250]
    options = {"sensitive_features": np.repeat(["f", "m"], 500)}
    truth = np.arange(1000) % 3 == 0
    z, p = proportions_ztest([200, 250], [500, 500])
    row = row_of(tm.audit_predictions(truth, selected, **options), "selection_rate")
    assert (row.z, row.p_unadjusted) == pytest.approx((z, p))
    # Of the weights 50, 20 and 15 for selection, errors and the rest.
    assert row.p_value == pytest.approx(p * 85 / 50)
    for alone in (
        tm.audit_predictions(None, selected, **options),
        tm.audit_predictions(truth, selected, correction="attribute", **options),
    ):
        assert row_of(alone, "selection_rate").p_value == pytest.approx(p)
    assert "unadjusted 0.001" in tm.audit_predictions(truth, selected, **options).to_html()


def test_the_correction_changes_no_interval_and_no_pass():
    ours, released = (fair(0, correction=c).fairness.disparities for c in ("audit", "attribute"))
    columns = ["ratio", "ratio_low", "ratio_high", "p_unadjusted"]
    assert ours[columns].equals(released[columns])
    assert (ours["status"] == "pass").equals(released["status"] == "pass")


def test_a_rule_on_every_group_allows_for_their_number():
    def failures(accuracy, **options):
        policy = tm.Policy.from_dict(
            {"rule": [{"metric": "accuracy", "attribute": "g", "min": 0.8}]}
        )
        right = np.random.default_rng(0).random(10_000) < accuracy
        truth, groups = (
            np.arange(10_000) % 2 == 0,
            {"g": np.repeat(np.arange(100), 100).astype(str)},
        )
        audit = tm.audit_predictions(truth, truth == right, sensitive_features=groups, **options)
        return (audit.check(policy).checks["status"] == "fail").sum()

    assert failures(0.8) == 0 < failures(0.8, correction="attribute")
    assert failures(np.r_[[0.55] * 100, [0.8] * 9_900]) == 1


def test_accuracy_is_judged_by_the_error_rate():
    truth = np.arange(4000) % 2 == 0
    right = np.r_[np.arange(2000) < 1600, np.arange(2000) < 1820]
    result = tm.audit_predictions(
        truth, truth == right, sensitive_features=np.repeat(["a", "b"], 2000)
    )
    row = row_of(result, "accuracy")
    assert (row.ratio, row.judged_ratio) == pytest.approx((0.80 / 0.91, 0.20 / 0.09))
    definitions = result.fairness.definitions.set_index("criterion")
    assert row.status == definitions.loc["accuracy_equality", "status"] == "fail"
    # A rule on the ratio of accuracies keeps its meaning, and says what it cannot see.
    check = result.check(tm.Policy.from_dict({"rule": [{"metric": "accuracy_ratio", "min": 0.8}]}))
    assert check.status == "pass" and "ratio of error rates" in check.checks["note"][0]


@pytest.mark.parametrize(("auc", "status"), [(0.72, "fail"), (0.85, "pass")])
def test_auc_is_judged_by_its_excess_over_chance(auc, status):
    truth, groups = np.arange(20_000) % 2 == 0, np.repeat(["a", "b"], 10_000)
    shift = 2**0.5 * stats.norm.ppf(np.where(groups == "a", auc, 0.85))
    score = stats.norm.cdf(np.random.default_rng(0).normal(shift * truth) - 0.7)
    row = row_of(tm.audit_predictions(truth, y_score=score, sensitive_features=groups), "roc_auc")
    assert row.status == status and row.ratio > 0.8
    assert row.judged_ratio == pytest.approx((auc - 0.5) / 0.35, abs=0.04)


def test_a_score_with_no_true_zero_is_judged_in_standard_deviations():
    truth, groups = np.arange(4000) % 2 == 0, np.repeat(["a", "b"], 2000)
    points = np.random.default_rng(0).normal(650 + 50 * truth + 40 * (groups == "b"), 40)
    result = tm.audit_predictions(truth, y_score=points, threshold=690, sensitive_features=groups)
    row = row_of(result, "mean_score_of_positives")
    assert row.ratio > 0.9 and row.status == "fail"
    assert row.standardized_difference == pytest.approx(-1, abs=0.1)


@pytest.mark.parametrize(
    "option", [{"correction": "holm"}, {"max_missing": 20}, {"better": "less"}, {"better": "lower"}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(tm.InputError, match=next(iter(option))):
        fair(0, **option)
