"""Nothing passes on outcomes or groups that were never seen."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import trustmo as tm
from trustmo.fairness.counts import Counts
from trustmo.measures.metrics import METRICS

N = 8000
RNG = np.random.default_rng(0)
SEX = RNG.choice(["f", "m"], N)
MERIT = RNG.normal(size=N)
REPAID = RNG.random(N) < expit(2 * MERIT)
APPROVED = MERIT + 0.9 * (SEX == "m") > 0.3
FAIRLY_APPROVED = MERIT > -1.1
ERROR_RULES = [
    {"metric": "equalized_odds_difference", "max": 0.1},
    {"metric": "accuracy", "min": 0.78},
]


def audited(known, approved=APPROVED, groups=SEX, **options):
    outcomes = np.where(known, REPAID, np.nan)
    return tm.audit_predictions(outcomes, approved, sensitive_features={"sex": groups}, **options)


def checked(result, **rule):
    return result.check(tm.Policy.from_dict({"rule": [rule]})).checks.iloc[0]


def statuses(result):
    return result.fairness.definitions.set_index("criterion")["status"]


@pytest.mark.parametrize("rule", ERROR_RULES)
@pytest.mark.parametrize("more", [{}, {"point_estimate": True}, {"max_missing": 1.0}])
def test_outcomes_known_only_for_the_approved_settle_nothing(rule, more):
    assert checked(audited(True), **rule).status == "fail"
    check = checked(audited(APPROVED), **rule, **more)
    assert (check.status, check.ground) == ("inconclusive", "selective_outcomes")
    assert "depends on the decision" in check.note


def test_a_lender_that_declines_few_is_not_passed_either():
    result = audited(FAIRLY_APPROVED, FAIRLY_APPROVED, y_score=expit(MERIT))
    assert 1 - FAIRLY_APPROVED.mean() < result.fairness.max_missing
    found = statuses(result)
    assert set(found[["equalized_odds", "accuracy_equality", "auc_parity"]]) == {"inconclusive"}
    assert set(found[["demographic_parity", "predictive_parity"]]) == {"pass"}
    codes = {finding.code: finding for finding in result.findings}
    bad_rate = 1 - REPAID[FAIRLY_APPROVED].mean()
    assert f"can be measured: it is {bad_rate:.1%}" in codes["labels.partial"].detail
    assert not {"gap.none", "performance.majority"} & set(codes)


def test_selection_uses_every_row_and_the_intervals_cover_the_unseen_truth():
    seen, truth = (audited(known).fairness for known in (APPROVED, True))
    for table, ends in (
        ("by_group", "value low high"),
        ("disparities", "ratio ratio_low ratio_high"),
    ):
        value, low, high = ends.split()
        own, full = (getattr(each, table).set_index(["metric", "group"]) for each in (seen, truth))
        own, full = own.align(full, join="inner")
        rates = own.index.isin(["true_positive_rate", "false_positive_rate", "accuracy"], "metric")
        assert rates.any() and full[value][rates].between(own[low][rates], own[high][rates]).all()
    assert truth.recalls["value"].between(seen.recalls["low"], seen.recalls["high"]).all()
    own, full = (each.overall.set_index("metric").dropna() for each in (seen, truth))
    assert full["value"][own.index].between(own["low"], own["high"]).drop("treatment_ratio").all()
    assert seen.impact_ratios.equals(truth.impact_ratios)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 4), min_size=6, max_size=6))
def test_the_bounds_are_the_extremes_over_every_filling(cells):
    tn, fp, fn, tp, declined, approved = cells

    def counts(tn, fp, fn, tp, declined=0, approved=0):
        table = np.array([[tn, fp], [fn, tp], [declined, approved]], dtype=float)
        return Counts(np.broadcast_to(table, (3, 1, 3, 2))).cells(1, 1)

    for metric in (each for each in METRICS.values() if each.above and each.needs_outcomes):
        values = [
            counts(tn + declined - i, fp + approved - j, fn + i, tp + j)
            .rate(metric.above, metric.below)
            .value[0]
            for i, j in itertools.product(range(declined + 1), range(approved + 1))
        ]
        found = counts(*cells).rate(metric.above, metric.below, np.array([True]))
        assert np.ravel(found.span) == pytest.approx([min(values), max(values)])


def test_a_gap_that_no_missing_outcome_could_close_still_fails():
    known = APPROVED | (RNG.random(N) < 0.75)
    result = audited(known)
    assert result.fairness.selective_outcomes
    assert statuses(result)["predictive_equality"] == "fail"
    assert checked(result, **ERROR_RULES[0]).ground == "interval"


@pytest.mark.parametrize(
    "known", [RNG.random(N) < 0.05, SEX == "m", (SEX == "m") | (RNG.random(N) < 0.7)]
)
@pytest.mark.parametrize(
    "rule",
    [
        {"metric": "accuracy", "min": 0.3},
        {"metric": "equal_opportunity_ratio", "min": 0.5},
        {"metric": "true_positive_rate_ratio", "min": 0.5},
    ],
)
def test_too_many_missing_outcomes_in_any_group_block_a_pass(known, rule):
    result = audited(known, FAIRLY_APPROVED)
    check = checked(result, **rule)
    assert (check.status, check.ground) == ("inconclusive", "missing_outcomes")
    assert statuses(result)[["demographic_parity", "equal_opportunity"]].tolist() == [
        "pass",
        "inconclusive",
    ]
    assert "gap.none" not in [finding.code for finding in result.findings]


def test_outcomes_missing_at_random_pass_within_max_missing_and_can_always_fail():
    few, many = (RNG.random(N) < share for share in (0.9, 0.5))
    assert statuses(audited(few, FAIRLY_APPROVED))["equal_opportunity"] == "pass"
    assert statuses(audited(many, FAIRLY_APPROVED, max_missing=0.6))["equal_opportunity"] == "pass"
    assert statuses(audited(many))["equalized_odds"] == "fail"


def test_weights_count_towards_what_is_missing():
    known = RNG.random(N) < 0.9
    result = audited(known, FAIRLY_APPROVED, sample_weight=np.where(known, 1, 9))
    assert checked(result, metric="accuracy", min=0.3).ground == "missing_outcomes"


@pytest.mark.parametrize(("unknown", "status"), [(0.95, "inconclusive"), (0.15, "pass")])
def test_too_many_unknown_groups_block_a_pass(unknown, status):
    groups = pd.Series(SEX).mask(RNG.random(N) < unknown)
    result = audited(True, FAIRLY_APPROVED, groups)
    rule = {"metric": "demographic_parity_ratio", "min": 0.8}
    assert checked(result, **rule).status == statuses(result)["demographic_parity"] == status
    assert checked(result, **rule, max_missing=0.1).ground == "unknown_groups"
    assert checked(result, metric="accuracy", min=0.3).status == "pass"


def test_amounts_known_only_on_one_side_are_not_judged():
    limit = 5_000 + 1_000 * MERIT
    spent = np.where(MERIT > -0.9, limit + RNG.normal(0, 300, N), np.nan)
    result = tm.audit_predictions(spent, limit, sensitive_features=SEX)
    assert statuses(result)[["prediction_parity", "error_parity"]].tolist() == [
        "pass",
        "inconclusive",
    ]


def test_chunks_see_the_same_missing_data():
    table = pd.DataFrame({"y": np.where(APPROVED, REPAID, np.nan), "d": APPROVED * 1, "sex": SEX})
    whole = tm.audit_predictions(table.y, table.d, sensitive_features=table.sex)
    chunks = tm.audit_chunks([table[:3000], table[3000:]], "y", "d", sensitive_features="sex")
    pd.testing.assert_frame_equal(chunks.fairness.disparities, whole.fairness.disparities)
    assert not tm.compare_audits(whole, chunks).changed


def test_a_mild_dependence_on_the_decision_makes_no_gap():
    rng = np.random.default_rng(0)
    groups, repaid = rng.choice(["a", "b"], 40_000), rng.random(40_000) < 0.5
    approved = repaid != (rng.random(40_000) < 0.2)
    lost = (approved == (groups == "b")) & (rng.random(40_000) < 0.17)
    result = tm.audit_predictions(
        np.where(lost, np.nan, repaid), approved, sensitive_features=groups
    )
    rates = result.fairness.disparities.set_index("metric")
    assert rates["ratio"]["false_positive_rate"] < 0.8 and "fail" not in set(rates["status"])


def test_error_rates_that_were_not_measured_are_not_called_unchanged():
    changes = tm.compare_audits(audited(True), audited(APPROVED)).changes.groupby("metric")[
        "status"
    ]
    assert set(changes.get_group("false_positive_rate")) == {"not tested"}
    assert set(changes.get_group("equalized_odds_difference")) == {"not tested"}
    assert set(changes.get_group("selection_rate")) == {"within noise"}
