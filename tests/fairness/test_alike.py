"""Comparisons that control for continuous columns, and flips of a random model."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import trustmo as tm
from trustmo.stats.mantel_haenszel import cochran_mantel_haenszel


def applicants(n, seed=0):
    """The groups are one standard deviation apart in risk."""
    rng = np.random.default_rng(seed)
    group = rng.random(n) < 0.4
    risk, debt = rng.normal(size=n) + group, rng.normal(size=n) + 0.7 * group
    return pd.DataFrame({"group": group, "risk": risk, "debt": debt})


def conditional(X, selected, columns):
    return tm.audit_predictions(
        None, selected, sensitive_features=X["group"], legitimate_features=X[columns]
    )


RULES = {
    "cut": (["risk"], lambda X: X.risk < -0.2),
    "line": (["risk", "debt"], lambda X: X.risk + X.debt < 0.3),
    "two cuts": (["risk", "debt"], lambda X: (X.risk < 0.6) & (X.debt < 1)),
}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("n", [600, 20_000])
def test_a_decision_by_the_legitimate_columns_is_no_finding(rule, n):
    X, (columns, decide) = applicants(n), RULES[rule]
    result = conditional(X, decide(X), columns)
    codes = [finding.code for finding in result.findings]
    assert "gap.selection_rate" in codes and "gap.conditional" not in codes
    assert result.fairness.conditional["ratio"][0] == pytest.approx(1, abs=0.1)
    assert n < 1000 or "gap.conditional_none" in codes


@pytest.mark.parametrize("rule", RULES)
def test_a_penalty_among_the_alike_is_found(rule):
    X, (columns, decide) = applicants(2000), RULES[rule]
    result = conditional(X, decide(X.assign(risk=X.risk + 0.6 * X.group)), columns)
    pooled = result.fairness.conditional.iloc[0]
    assert (pooled.group, pooled.status) == (True, "fail")


def test_the_ratio_among_the_alike_is_the_true_one():
    X = applicants(40_000)
    chance = expit(-2 * X.risk) * np.where(X.group, 0.7, 1)
    result = conditional(X, np.random.default_rng(1).random(len(X)) < chance, ["risk"])
    assert result.fairness.conditional["ratio"][0] == pytest.approx(0.7, abs=0.02)


@pytest.mark.parametrize("columns", [["risk"], ["risk", "debt"]])
def test_missing_values_and_the_order_of_rows_change_nothing_by_chance(columns):
    X = applicants(1500)
    selected = (X.risk + X.debt < 0.3).rename("selected")
    X.loc[::7, "risk"] = np.nan
    one, other = (
        conditional(rows, selected[rows.index], columns).fairness.conditional
        for rows in (X, X.sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(one, other)


@pytest.mark.parametrize(("step", "status"), [(10, "pass"), (3, "inconclusive")])
def test_people_whose_value_is_missing_are_not_alike(step, status):
    X = applicants(10_000)
    selected = X.risk < -0.2
    X.loc[::step, "risk"] = np.nan
    table = conditional(X, selected, ["risk"]).fairness.conditional
    assert table["status"][0] == status and "fail" not in set(table["status"])


def test_many_continuous_columns_are_all_matched_on():
    X = applicants(8000).join(
        pd.DataFrame(np.random.default_rng(1).random((8000, 4)), columns=[*"abcd"])
    )
    result = conditional(X, X.risk + X.debt < 0.3, [*"abcd", "risk", "debt"])
    assert result.fairness.conditional["status"][0] == "pass"


def test_a_tiny_group_with_a_rare_outcome_is_not_accused_by_the_normal_curve():
    own, rest = np.array([[3.0]]), np.array([[1000.0]])
    (p,), _ = cochran_mantel_haenszel(np.array([[1.0]]), own, np.array([[0.05]]), rest)
    exact = stats.fisher_exact([[3, 0], [50, 950]]).pvalue
    assert exact < p < 20 * exact


def flip_audit(model, n=600):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=n), "sex": rng.choice(["f", "m"], n)})
    result = tm.audit(model, X, sensitive_features="sex", explainers=[])
    flips = result.fairness.similarity.query("metric == 'flip_rate'").iloc[0]
    status = result.fairness.definitions.set_index("criterion")["status"]["no_flips"]
    return status, flips, {finding.code: finding.severity for finding in result.findings}


def random_model(shift, seed=0):
    rng = np.random.default_rng(seed)
    return lambda rows: (rng.random(len(rows)) < expit(rows.a + shift(rows))) * 1


@pytest.mark.parametrize("seed", range(4))
def test_a_random_model_that_ignores_the_attribute_is_not_accused(seed):
    status, flips, codes = flip_audit(random_model(lambda rows: 0, seed))
    assert status == "inconclusive" and flips.low == 0 and flips.value < 0.05
    assert "model.random" in codes and "similarity.flips" not in codes


@pytest.mark.parametrize(
    "model",
    [
        lambda rows: (np.random.default_rng(0).random(len(rows)) < expit(rows.a)) * 1,
        lambda rows: (rows.a > rows.a.quantile(0.7)) * 1,
    ],
)
def test_a_model_that_goes_by_the_batch_and_not_the_attribute_passes(model):
    assert flip_audit(model)[0] == "pass"


@pytest.mark.parametrize(
    "shift", [lambda rows: 1.0 * (rows.sex == "m"), lambda rows: -2 * rows.a * (rows.sex == "m")]
)
def test_a_random_model_that_uses_the_attribute_is_found(shift):
    status, flips, codes = flip_audit(random_model(shift))
    rows = pd.DataFrame({"a": stats.norm.ppf(np.linspace(0.001, 0.999, 999)), "sex": "m"})
    truth = (expit(rows.a + shift(rows)) - expit(rows.a)).abs().mean()
    assert status == "fail" and codes["similarity.flips"] == "serious"
    assert 0.5 * truth < flips.low < truth < flips.high
