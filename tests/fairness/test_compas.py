"""ProPublica's tables (Larson, Mattu, Kirchner and Angwin, 2016). 1 is reoffending."""

import numpy as np
import pytest

import trustmo as tm

BLACK, WHITE = "African-American", "Caucasian"
# TN, FP, FN, TP. "Other" is what the two leave of the published total.
COUNTS = {BLACK: [990, 805, 532, 1369], WHITE: [1139, 349, 461, 505], "Other": [552, 128, 223, 161]}


def audited(**labels):
    cell = np.concatenate([np.repeat(range(4), counts) for counts in COUNTS.values()])
    race = np.repeat(list(COUNTS), [sum(counts) for counts in COUNTS.values()])
    return tm.audit_predictions(cell // 2, cell % 2, sensitive_features=race, **labels).fairness


@pytest.fixture(scope="module")
def compas():
    return audited(pos_label=1, favorable_label=0)


@pytest.mark.parametrize(
    ("metric", "published"),
    [
        ("false_positive_rate", [32.35, 44.85, 23.45]),
        ("false_negative_rate", [37.40, 27.99, 47.72]),
    ],
)
def test_published_rates(compas, metric, published):
    overall = compas.overall.set_index("metric")["value"][metric]
    rates = compas.by_group.set_index(["metric", "group"])["value"][metric]
    assert [round(100 * rate, 2) for rate in (overall, rates[BLACK], rates[WHITE])] == published


def test_counts(compas):
    cells = ["true_negatives", "false_positives", "false_negatives", "true_positives"]
    assert compas.counts.set_index("group")[cells].T.to_dict("list") == COUNTS


def test_selection_refers_to_the_favourable_outcome(compas):
    rates = compas.by_group.set_index(["metric", "group"])["value"]
    assert rates["selection_rate", BLACK] == pytest.approx((990 + 532) / 3696)


@pytest.mark.parametrize("metric", ["selection_rate", "false_positive_rate", "false_negative_rate"])
def test_the_harm_falls_on_those_wrongly_flagged(compas, metric):
    row = compas.disparities.set_index(["metric", "group"]).loc[metric, BLACK]
    assert (row["reference"], row["status"]) == ("Other", "fail")


def test_the_positive_class_renames_the_metrics_but_not_who_is_harmed(compas):
    mirror = {
        "true_positive_rate": "true_negative_rate",
        "false_positive_rate": "false_negative_rate",
        "precision": "negative_predictive_value",
        "false_discovery_rate": "false_omission_rate",
    }
    mirror |= {new: old for old, new in mirror.items()}
    flipped = audited(favorable_label=0).disparities.replace({"metric": mirror})
    key = ["metric", "group"]
    flipped, plain = (t.set_index(key).sort_index() for t in (flipped, compas.disparities))
    assert flipped.drop("treatment_ratio").equals(plain.drop("treatment_ratio"))
    # False negatives per false positive have no mirror: they turn upside down.
    one, other = flipped.loc["treatment_ratio"], plain.loc["treatment_ratio"]
    assert one["ratio"].tolist() == pytest.approx(1 / other["ratio"])
    assert one[["reference", "status"]].equals(other[["reference", "status"]])
