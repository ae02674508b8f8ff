"""Who is worse off, and on what evidence a rule fails."""

import numpy as np
import pytest

import trustmo as tm

SEX = np.repeat(["women", "men"], 1000)
APR = np.random.default_rng(0).normal(12, 2, 2000) + 1.5 * (SEX == "women")


def priced(**options):
    return tm.audit_predictions(
        None, APR, sensitive_features={"sex": SEX}, task="regression", **options
    )


def selecting(counts, **options):
    names = np.repeat(list(counts), [n for _, n in counts.values()])
    selected = np.concatenate([np.arange(n) < k for k, n in counts.values()])
    return tm.audit_predictions(None, selected, sensitive_features={"age": names}, **options)


def checked(result, **rule):
    return result.check(tm.Policy.from_dict({"rule": [rule]})).checks.iloc[0]


@pytest.mark.parametrize(("better", "harmed"), [("lower", "women"), ("higher", "men")])
def test_better_says_who_is_worse_off(better, harmed):
    result = priced(better=better, legitimate_features=np.arange(2000) % 3)
    for table in (result.fairness.disparities, result.fairness.conditional):
        assert set(table.query("status == 'fail'")["group"]) == {harmed}
    mean = result.fairness.disparities.set_index("metric").loc["mean_prediction"]
    assert mean.status == "fail" and abs(mean.standardized_difference) == pytest.approx(0.75, 0.1)
    assert result.fairness.impact_ratios.set_index("group")["ratio"].idxmin() == harmed
    heading = "Below the median" if better == "lower" else "Above the median"
    assert heading in result.to_html(template="nyc-ll144")


def test_until_then_no_one_is_named():
    result = priced()
    serious = [finding for finding in result.findings if finding.severity == "serious"]
    assert len(serious) == 2 and not any("men" in finding.title for finding in serious)
    assert "amounts.direction" in [finding.code for finding in result.findings]
    rule = {"metric": "mean_prediction_difference", "max": 0.5, "side": "adverse"}
    assert checked(result, **rule).ground == "direction"


@pytest.mark.parametrize(("reference", "status"), [("men", "fail"), ("women", "pass")])
def test_a_one_sided_rule_on_a_price(reference, status):
    result = priced(better="lower", reference={"sex": reference})
    check = checked(result, metric="mean_prediction_difference", max=0.5, side="adverse")
    assert check.status == status and abs(check.value) == pytest.approx(1.5, abs=0.2)


@pytest.mark.parametrize("amounts", [np.full(2000, 0.1), APR - APR.mean() - 1.5 * (SEX == "women")])
def test_equal_amounts_do_not_fail_for_want_of_spread_or_of_a_true_zero(amounts):
    result = tm.audit_predictions(None, amounts, sensitive_features=SEX, task="regression")
    assert result.fairness.disparities.set_index("metric").status["mean_prediction"] == "pass"


@pytest.mark.parametrize("metric", ["selection_rate_ratio", "demographic_parity_ratio"])
def test_an_advantage_passes_a_one_sided_rule(metric):
    result = selecting({"62+": (700, 1000), "under62": (500, 1000)}, reference={"age": "under62"})
    check = checked(result, metric=metric, min=0.8, side="adverse")
    assert (check.status, check.subject) == ("pass", "age: 62+ against under62")
    assert check.value == pytest.approx(1.4)
    assert checked(result, metric=metric, min=0.8).status == "fail"


def test_the_wording_follows_the_direction():
    result = selecting({"62+": (700, 1000), "under62": (500, 1000)}, reference={"age": "under62"})
    check = checked(result, metric="selection_rate_ratio", min=0.8)
    assert check.subject == "age: under62 against 62+" and check.value == pytest.approx(1 / 1.4)
    assert "favours 62+" in check.note and "1.40" in check.note
    assert "favours age 62+" in result.findings[0].detail


@pytest.mark.parametrize(
    ("selected", "by_default", "by_interval"),
    [
        (150, ("fail", "interval"), ("fail", "interval")),
        (190, ("fail", "significance"), ("inconclusive", "wide_interval")),
        (210, ("inconclusive", "wide_interval"), ("inconclusive", "wide_interval")),
    ],
)
def test_each_check_says_on_which_ground_it_failed(selected, by_default, by_interval):
    result = selecting({"a": (250, 500), "b": (selected, 500)})
    rule = {"metric": "demographic_parity_ratio", "min": 0.8}
    assert tuple(checked(result, **rule)[["status", "ground"]]) == by_default
    assert tuple(checked(result, **rule, evidence="interval")[["status", "ground"]]) == by_interval


def test_a_true_ratio_within_the_limit_seldom_fails_by_the_interval():
    rng, found = np.random.default_rng(0), []
    for _ in range(100):
        result = selecting(
            {"a": (rng.binomial(500, 0.5), 500), "b": (rng.binomial(500, 0.41), 500)}
        )
        rule = {"metric": "selection_rate_ratio", "min": 0.8}
        found.append(
            [checked(result, **rule, evidence=e).status for e in ("significance", "interval")]
        )
    by_significance, by_interval = (np.array(found) == "fail").sum(axis=0)
    assert by_interval <= 3 and by_significance >= 20


@pytest.mark.parametrize(
    "rule",
    [
        {"metric": "accuracy", "min": 0.5, "side": "adverse"},
        {"metric": "pairwise_disparate_impact", "max": 0.2, "side": "adverse"},
        {"metric": "accuracy", "min": 0.5, "evidence": "interval", "point_estimate": True},
        {"metric": "accuracy", "min": 0.5, "max_missing": 20},
    ],
)
def test_a_rule_that_cannot_mean_what_it_says_is_refused(rule):
    with pytest.raises(tm.InputError, match=r"side|interval|max_missing"):
        tm.Policy.from_dict({"rule": [rule]})
