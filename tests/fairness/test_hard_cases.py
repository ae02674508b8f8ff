"""Inputs on which auditing tools are known to give a wrong answer without a word."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import trustmo as tm

GROUPS = list("aaaabbbb")
TRUE = np.array([1, 1, 0, 0, 1, 1, 0, 0])
PREDICTED = np.array([1, 1, 1, 0, 1, 0, 0, 0])


def audited(true=TRUE, predicted=PREDICTED, groups=GROUPS, **options):
    return tm.audit_predictions(true, predicted, sensitive_features=groups, **options).fairness


def selected(*groups, **options):
    """An audit of groups 0, 1, …, each given as (selected, rows)."""
    predicted = np.concatenate([np.arange(size) < hits for hits, size in groups])
    codes = np.repeat(range(len(groups)), [size for _, size in groups])
    return audited(None, predicted, codes, **options)


def summary(result, metric="demographic_parity_difference"):
    return result.summary.set_index("metric").loc[metric]


def by_group(table, metric="selection_rate"):
    return table[table["metric"] == metric].set_index("group")


@pytest.mark.parametrize("labels", [("no", "yes"), (1, 2)])
def test_other_labels_must_be_named(labels):
    true, predicted = np.array(labels)[[TRUE, PREDICTED]]
    assert summary(audited(true, predicted, favorable_label=labels[1]))["value"] == 0.5
    with pytest.raises(tm.InputError, match=f"{labels[0]!r} and {labels[1]!r}.*favorable_label"):
        audited(true, predicted)


def test_groups_are_aligned_by_index():
    groups = pd.Series(GROUPS).iloc[[0, 1, 5, 6, 2, 3, 4, 7]]
    assert summary(audited(pd.Series(TRUE), groups=groups))["value"] == 0.5
    with pytest.raises(tm.InputError, match="lacks the labels"):
        audited(pd.Series(TRUE, index=range(1, 9)), groups=groups)
    with pytest.raises(tm.InputError, match="by index or by position"):
        audited(groups=groups)


def test_probabilities_are_not_predictions():
    with pytest.raises(tm.InputError, match="y_score"):
        audited(predicted=0.1 + 0.8 * PREDICTED)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, "", " "])
def test_a_missing_group_is_counted_but_not_compared(gap):
    result = audited(groups=[*GROUPS[:-1], gap])
    assert by_group(result.by_group)["n"].to_dict() == {"a": 4, "b": 3, "unknown": 1}
    assert "unknown" not in {*result.disparities["group"], *result.disparities["reference"]}
    assert summary(result)["value"] == pytest.approx(3 / 4 - 1 / 3)


def test_a_group_without_positives_has_no_equalised_odds():
    labels = [1, 1, 0, 0, 0, 0, 0, 0]
    result = audited(labels, labels)
    odds = summary(result, "equalized_odds_difference")
    assert np.isnan(odds["value"])
    assert odds["note"] == "b has no positives"
    assert by_group(result.disparities, "true_positive_rate").loc["b", "status"] == "undefined"


def test_a_group_that_is_never_selected_does_not_pass():
    result = audited(predicted=[1, 1, 1, 0, 0, 0, 0, 0])
    assert summary(result, "demographic_parity_ratio")["value"] == 0
    row = by_group(result.disparities).loc["b"]
    assert (row["ratio"], row["status"]) == (0, "inconclusive")


def test_two_rows_prove_little():
    row = by_group(selected((2, 2), (5, 10)).by_group).loc[0]
    assert (row["low"], row["high"]) == (pytest.approx(0.3424, abs=1e-4), 1)


def test_identical_groups_raise_no_alarm():
    draws = np.random.default_rng(0).binomial(100, 0.5, (60, 8))
    results = [selected(*[(count, 100) for count in hits]) for hits in draws]
    assert np.mean([summary(r, "demographic_parity_ratio")["value"] < 0.8 for r in results]) > 0.5
    assert np.mean([summary(r)["low"] == 0 for r in results]) >= 0.9
    assert np.mean(["fail" in set(r.disparities["status"]) for r in results]) <= 0.1


def test_three_classes_are_compared_one_by_one():
    result = audited([0, 1, 2, 2, 0, 1, 2, 0], [2, 2, 2, 2, 0, 0, 0, 0])
    assert summary(result).set_index("label")["value"].to_dict() == {0: 1, 1: 0, 2: 1}


def test_an_empty_intersection_is_listed():
    result = audited(groups={"g": GROUPS, "h": list("xxyyxxxx")})
    row = by_group(result.by_group).loc["b × y"]
    assert (row["attribute"], row["n"], row["note"]) == ("g × h", 0, "no rows")
    assert np.isnan(row["value"])


@pytest.mark.parametrize("gap", [None, np.nan, ""])
def test_an_unknown_outcome_counts_for_selection_only(gap):
    true, predicted = np.array(["no", "yes"])[[TRUE, PREDICTED]].tolist()
    result = audited([gap, *true[1:]], predicted, favorable_label="yes")
    assert (result.classes, result.n_labelled) == (("no", "yes"), 7)
    assert by_group(result.by_group).loc["a", "n"] == 4
    assert by_group(result.by_group, "accuracy").loc["a", "value"] == pytest.approx(2 / 3)


def test_a_group_of_weight_zero_is_undefined_for_that_reason():
    row = by_group(audited(sample_weight=[1] * 4 + [0] * 4).by_group).loc["b"]
    assert np.isnan(row["value"])
    assert row["note"] == "only rows of weight 0"


def test_weights_do_not_invent_rows():
    pd.testing.assert_frame_equal(audited(sample_weight=[1e6] * 8).by_group, audited().by_group)


def test_a_perfect_weighted_rate_is_exactly_one():
    rng = np.random.default_rng(0)
    labels, groups = rng.integers(12, size=(2, 2_000))
    result = audited(labels, labels, groups, sample_weight=rng.random(2_000))
    assert set(by_group(result.by_group, "accuracy")["value"]) == {1}


@pytest.mark.parametrize(
    ("group", "reference", "status"),
    [
        ((90, 300), (150, 300), "fail"),
        ((3, 10), (5, 10), "inconclusive"),
        ((2_400, 5_000), (2_500, 5_000), "pass"),
        ((4_000, 10_000), (5_000, 10_000), "inconclusive"),
        ((0, 50), (0, 60), "undefined"),
    ],
)
def test_verdicts(group, reference, status):
    assert by_group(selected(group, reference).disparities).loc[0, "status"] == status


def test_limit_and_confidence_are_used():
    def status(**options):
        return by_group(selected((35, 100), (50, 100), **options).disparities).loc[0, "status"]

    assert [status(), status(confidence=0.99), status(limit=0.4)] == [
        "fail",
        "inconclusive",
        "pass",
    ]


def test_the_rows_said_to_be_needed_settle_it():
    needed = by_group(selected((3, 10), (5, 10)).disparities).loc[0, "rows_needed"]
    for scale, status in [(int(needed / 20 * 0.7), "inconclusive"), (int(needed / 20) + 1, "fail")]:
        grown = selected((3 * scale, 10 * scale), (5 * scale, 10 * scale))
        assert by_group(grown.disparities).loc[0, "status"] == status


def test_a_tiny_lucky_group_does_not_hide_a_clear_gap():
    row = by_group(selected((2, 2), (800, 1_000), (500, 1_000)).disparities).loc[2]
    assert (row["reference"], row["ratio"], row["status"]) == (1, 0.625, "fail")


def test_a_named_reference_carries_over_to_intersections():
    groups = {"g": GROUPS, "h": [True, False] * 4}
    table = audited(groups=groups, reference={"g": "b", "h": 1}).disparities
    assert set(table["reference"]) == {"b", True, "b × True"}
    assert by_group(table).loc["a", ["difference", "ratio"]].tolist() == [0.5, 3]
    with pytest.raises(tm.InputError, match="Unknown reference group of g 'c'"):
        audited(groups=groups, reference={"g": "c"})


def finding_codes(*arguments, **options):
    return [finding.code for finding in tm.audit_predictions(*arguments, **options).findings]


def test_one_decision_for_everyone_is_a_finding():
    assert "performance.constant" in finding_codes(TRUE, np.ones(8), sensitive_features=GROUPS)
    assert "performance.constant" not in finding_codes(TRUE, PREDICTED, sensitive_features=GROUPS)


def test_a_weak_score_of_the_other_class_is_not_read_backwards_in_silence():
    rng = np.random.default_rng(0)
    bad = np.arange(200) % 2 == 0
    options = {
        "y_score": 0.45 + 0.07 * bad + rng.normal(0, 0.1, 200),
        "sensitive_features": rng.integers(2, size=200),
    }
    assert "performance.reversed" in finding_codes(~bad, pos_label=True, **options)
    assert "performance.reversed" not in finding_codes(bad, pos_label=True, **options)


def test_among_many_classes_the_harmed_group_is_the_one_that_is_declined():
    decisions = np.repeat(["approve", "refer", "decline"] * 2, [500, 100, 400, 700, 100, 200])
    result = audited(None, decisions, np.repeat(["f", "m"], 1000), favorable_label="approve")
    failing = result.disparities.query("status == 'fail'").set_index("label")
    assert failing["group"].to_dict() == {"approve": "f", "decline": "f"}
    assert result.impact_ratios["ratio"].tolist() == pytest.approx([5 / 7, 1])


def test_ages_held_as_decimals_are_banded():
    ages = np.arange(18, 80)
    plain, exact = (
        audited(None, ages % 2, {"age": column}).counts
        for column in (ages, [Decimal(int(age)) for age in ages])
    )
    pd.testing.assert_frame_equal(plain, exact)
