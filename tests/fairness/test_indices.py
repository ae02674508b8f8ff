"""The sixteen measures and generalised entropy, against values worked out by hand."""

import numpy as np
import pytest

import trustmo as tm
from trustmo.measures.criteria import PAIRWISE

# TP, FN, FP, TN
CELLS = {"A": (5, 1, 2, 2), "B": (2, 2, 2, 4), "C": (4, 1, 1, 4)}
TWO = "0.25 0.1 0.4286 0.1667 0 0 0.3333 0.6667 0.25 0.2143 0.3333 0.4286 0.3 0.3333 0.25 0.2143"
THREE = (
    "0.2083 0.1667 0.5214 0.25 0.1111 0.3333 0.2778 0.5722 "
    "0.4306 0.25 0.5222 0.3667 0.25 0.2778 0.2639 0.25"
)


def audited(names, cells=CELLS, **options):
    kinds = np.concatenate([np.repeat(range(4), cells[name]) for name in names])
    groups = np.repeat(list(names), [sum(cells[name]) for name in names])
    return tm.audit_predictions(
        kinds < 2, kinds % 2 == 0, sensitive_features=groups, **options
    ).fairness


@pytest.mark.parametrize(("names", "expected"), [("AB", TWO), ("ABC", THREE)])
def test_the_sixteen_measures(names, expected):
    table = audited(names).summary.set_index("metric").loc[[measure.name for measure in PAIRWISE]]
    np.testing.assert_allclose(table["value"], np.array(expected.split(), float), atol=6e-5)
    assert (table["low"] <= table["value"]).all() and (table["value"] <= table["high"]).all()


@pytest.mark.parametrize(
    ("names", "total", "between"), [("AB", 0.157596, 0.001134), ("ABC", 0.139958, 0.001041)]
)
def test_generalised_entropy(names, total, between):
    values = audited(names).summary.set_index("metric")["value"]
    found = values[["generalized_entropy", "between_group_entropy", "within_group_entropy"]]
    np.testing.assert_allclose(found, [total, between, total - between], atol=1e-6)


def test_benefit_follows_the_favourable_label():
    flipped = {name: cells[::-1] for name, cells in CELLS.items()}
    table = audited("AB", flipped, pos_label=True, favorable_label=False).summary.set_index(
        "metric"
    )
    assert table.loc["generalized_entropy", "value"] == pytest.approx(0.157596, abs=1e-6)


def test_an_undefined_rate_is_neither_fair_nor_unfair():
    row = (
        audited("AB", CELLS | {"B": (0, 0, 2, 4)})
        .summary.set_index("metric")
        .loc["pairwise_equal_opportunity"]
    )
    assert np.isnan(row["value"]) and row["note"] == "B has no positives"


def test_treatment_equality():
    table = audited("ABC", CELLS | {"C": (4, 1, 0, 4)}).by_group.query(
        "metric == 'treatment_ratio'"
    )
    np.testing.assert_allclose(table["value"], [0.5, 1, np.nan])
    assert table["note"].iloc[2] == "no false positives"


def test_unequal_base_rates_and_a_neglected_class_are_reported():
    rng, groups = np.random.default_rng(0), np.arange(4_000) % 2
    true = rng.random(4_000) < np.where(groups, 0.2, 0.05)
    result = tm.audit_predictions(true, true & (rng.random(4_000) < 0.2), sensitive_features=groups)
    assert {"data.base_rates", "performance.neglected_class"} <= {f.code for f in result.findings}
    recalls = result.fairness.recalls
    assert recalls["n"].tolist() == [(~true).sum(), true.sum()] and recalls["value"][0] == 1
    g_mean = result.fairness.overall.set_index("metric").loc["g_mean", "value"]
    assert g_mean == pytest.approx(recalls["value"].prod() ** 0.5)
