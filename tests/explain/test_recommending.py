"""The recommendation, on made-up scores whose true means are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trustmo as tm
from trustmo.results.explanations import MethodScore
from trustmo.results.record import Estimate
from trustmo.sections.explanations.comparison.advice import recommend

USUAL = {"faithfulness": 0.9, "effective_features": 8.0, "sensitivity": 1.0, "deletion": 1.0}


def scores(seed=0, n_rows=40, noise=0.005, **methods):
    """Each method's true means are the usual ones, but for those that it names."""
    rng, found = np.random.default_rng(seed), []
    for method, own in (methods | {"random": {"faithfulness": 0.0}}).items():
        rows = {k: mean + noise * rng.normal(size=n_rows) for k, mean in (USUAL | own).items()}
        means = {k: Estimate(value=np.nanmean(values)) for k, values in rows.items()}
        found.append(MethodScore(method=method, means=means, by_row=rows))
    return found


@pytest.mark.parametrize(
    ("measure", "value", "words"),
    [
        ("faithfulness", 0.95, "faithfulness: b is more faithful than a, at 0.9"),
        ("effective_features", 4, "b is shorter than a, at 4.0 effective features against 8.0"),
        ("sensitivity", 0.5, "sensitivity: b is steadier than a"),
        ("deletion", 1.5, "deletion: b scores higher"),
    ],
)
def test_the_reason_names_the_measure_that_decided(measure, value, words):
    a, b, _ = given = scores(a={}, b={measure: value})
    advice = recommend(given)
    assert (advice.method, advice.rival, advice.measure, advice.tied) == ("b", "a", measure, ())
    assert words in advice.detail
    # Three pairs and four measures share the 5%.
    peer = stats.ttest_rel(b.by_row[measure], a.by_row[measure]).confidence_interval(1 - 0.05 / 12)
    assert (advice.difference.low, advice.difference.high) == pytest.approx(peer)


@pytest.mark.parametrize(
    "b",
    [
        {"faithfulness": 0.91, "effective_features": 7.5},
        {"effective_features": 4, "sensitivity": 2},
        {"effective_features": 4, "faithfulness": 0.88},
    ],
    ids=["too small to matter", "a trade-off", "not shown to be as faithful"],
)
def test_a_tie_names_its_methods(b):
    advice = recommend(scores(a={}, b=b, poor={"faithfulness": 0.5}))
    assert (advice.method, advice.tied, advice.title) == (None, ("a", "b"), "a and b are tied")


def test_being_short_does_not_make_up_for_being_unfaithful():
    short = {"effective_features": 2, "faithfulness": 0.85}
    assert recommend(scores(a={}, b=short)).method == "a"


def test_saying_nothing_about_some_rows_is_no_way_to_win():
    silent = {"effective_features": 2, "faithfulness": np.tile([0.9, np.nan], 20)}
    assert recommend(scores(a={}, b=silent)).method == "a"


def test_one_row_recommends_nothing():
    advice = recommend(scores(n_rows=1, a={"faithfulness": 1}, b={}))
    assert advice.methods == () and advice.title.startswith("Too few rows")


def test_a_lead_at_the_margin_seldom_drops_a_method():
    """Each of the four pairs across the two levels is a chance to claim too much."""
    level = {"a": {}, "b": {}, "c": {"faithfulness": 0.88}, "d": {"faithfulness": 0.88}}
    dropped = [len(recommend(scores(seed, 20, 0.03, **level)).methods) < 4 for seed in range(60)]
    assert np.mean(dropped) <= 0.05


def test_under_a_tie_a_rule_holds_for_every_tied_method(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc"))
    weights = np.array([3, 2, 1])
    explainers = {
        "exact": lambda _, rows, background: (rows - background.mean()) * weights,
        "close": lambda _, rows, background: (rows - background.mean()) * [3, 2, 1.1],
    }
    result = tm.compare_explainers(
        lambda X: X @ weights, X, explainers=explainers, diversity_rows=0
    )
    assert result.recommendation.tied == ("exact", "close")
    policy = tmp_path / "policy.toml"
    policy.write_text('[[rule]]\nmetric = "faithfulness"\nmin = 0.99999\n')
    checks = tm.load_audit(result.save(tmp_path / "saved.json")).check(policy).checks
    assert dict(zip(checks["subject"], checks["status"], strict=True)) == {
        "exact": "pass",
        "close": "fail",
    }
