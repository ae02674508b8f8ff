import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable

import trustmo as tm


def audited(cells, **options):
    """`cells` maps (stratum, group) to (selected, rows)."""
    rows = [
        (stratum, group, i < hits)
        for (stratum, group), (hits, n) in cells.items()
        for i in range(n)
    ]
    table = pd.DataFrame(rows, columns=["unit", "sex", "selected"])
    return tm.audit_predictions(
        None,
        table.selected,
        X=table[["unit", "sex"]],
        sensitive_features="sex",
        legitimate_features="unit",
        **options,
    )


def statuses(result):
    return result.fairness.definitions.set_index("criterion")["status"]


def test_a_gap_that_the_strata_explain_passes():
    result = audited(
        {
            ("easy", "m"): (2400, 3000),
            ("easy", "f"): (800, 1000),
            ("hard", "m"): (200, 1000),
            ("hard", "f"): (600, 3000),
        }
    )
    assert statuses(result)[["demographic_parity", "conditional_parity"]].tolist() == [
        "fail",
        "pass",
    ]


def test_opposite_gaps_do_not_cancel():
    result = audited(
        {
            ("a", "m"): (300, 500),
            ("a", "f"): (150, 500),
            ("b", "m"): (150, 500),
            ("b", "f"): (300, 500),
        }
    )
    assert statuses(result)[["demographic_parity", "conditional_parity"]].tolist() == [
        "pass",
        "fail",
    ]


def test_the_pooled_figures_are_mantel_and_haenszels():
    cells = {
        ("a", "f"): (10, 40),
        ("a", "m"): (30, 70),
        ("b", "f"): (22, 50),
        ("b", "m"): (14, 25),
        ("c", "f"): (3, 9),
    }
    row = audited(cells, reference={"sex": "m"}).fairness.conditional.iloc[0]
    peer = StratifiedTable([[[10, 30], [30, 40]], [[22, 28], [14, 11]]])
    assert row["ratio"] == pytest.approx(peer.riskratio_pooled)
    assert row["p_unadjusted"] == pytest.approx(peer.test_null_odds(correction=True).pvalue)


def test_groups_that_never_meet_get_no_verdict():
    assert (
        statuses(audited({("a", "m"): (30, 50), ("b", "f"): (10, 50)}))["conditional_parity"]
        == "undefined"
    )


def test_too_many_strata_are_refused():
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(15, size=20_000) for name in "abc"}
    with pytest.raises(tm.LimitError, match="strata"):
        tm.audit_predictions(
            None, columns["a"] > 7, sensitive_features=columns["a"] % 2, legitimate_features=columns
        )


@pytest.mark.parametrize("small", [(56, 100), (560, 1000)])
def test_the_widest_pair_counts_though_the_best_treated_group_is_small(small):
    rates = {"large": (1500, 3000), "low": (840, 2000), "small": small}
    result = audited({(unit, g): rate for unit in range(12) for g, rate in rates.items()})
    pooled = result.fairness.conditional.query("stratum.isna() and group == 'low'").iloc[0]
    assert (pooled.reference, pooled.status) == ("small", "fail")
    assert pooled.ratio == pytest.approx(0.42 / 0.56)


def test_a_tiny_group_on_top_hides_no_gap_between_large_ones():
    rates = {"large": (500, 1000), "low": (300, 1000), "tiny": (1, 1)}
    result = audited({(unit, g): rate for unit in range(2) for g, rate in rates.items()})
    pooled = result.fairness.conditional.query("stratum.isna() and group == 'low'").iloc[0]
    assert (pooled.reference, pooled.status) == ("large", "fail")


def test_a_rule_goes_by_the_pooled_figure_and_names_a_failing_stratum():
    cells = {(0, "f"): (150, 1000), (0, "m"): (450, 1000)}
    result = audited(cells | {(1, "f"): (3200, 4000), (1, "m"): (3200, 4000)})
    policy = tm.Policy.from_dict({"rule": [{"metric": "conditional_parity_ratio", "min": 0.8}]})
    check = result.check(policy).checks.iloc[0]
    assert check.status == "pass" and "fails one stratum, where unit 0" in check.note
    assert "gap.none" not in [finding.code for finding in result.findings]
