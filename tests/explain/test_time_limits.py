"""Time is counted in rows passed to the model, on a clock that only the model moves."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import trustmo as tm

X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 12))).add_prefix("x")
# Probing a row and its 16 neighbours takes about 10,000 predictions.
ROW = 12_000


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("trustmo.parallel.workers.time", clock)
    return clock


@pytest.fixture
def model(clock):
    def predict(rows):
        clock.now += len(rows)
        return expit(rows.to_numpy() @ np.linspace(-1, 1, 12))

    return predict


def was_cut(result):
    return "time.limit" in {finding.code for finding in result.findings}


@pytest.mark.parametrize("n_rows", [3, 300])
def test_a_comparison_keeps_to_its_limit_and_shares_it_out(model, clock, n_rows):
    found = tm.compare_explainers(
        model, X, explainers=["mofae"], n_rows=n_rows, task="regression", time_limit=10 * ROW
    )
    assert clock.now < 12 * ROW and was_cut(found)
    assert len(found.explanations.rows) >= 3
    assert found.scores.loc["mofae", "faithfulness"] > 0.9
    assert "100 other rows" not in found.explanations.recipe


def test_fitting_a_recipe_keeps_to_its_limit(model, clock):
    mofae = tm.MOFAE(model, X, task="regression", time_limit=3 * ROW).fit()
    assert clock.now < 4.5 * ROW
    assert mofae.recipes_["faithfulness"].max() > 0.9


def test_reruns_stop_at_the_limit_and_the_table_counts_its_rows(model, clock):
    def slow(predict, rows, background):
        clock.now += 1e6
        return rows * predict(rows)[:, None]

    options = {"n_rows": 5, "diversity_runs": 2, "task": "regression"}
    found = tm.compare_explainers(model, X, explainers=[slow], time_limit=7.5e6, **options)
    # One call to try it out, five rows and two reruns.
    assert clock.now < 8.5e6 and was_cut(found)
    assert (len(found.explanations.rows), found.explanations.diversity_rows) == (5, 2)


def test_reason_codes_in_an_audit_keep_to_the_limit(model, clock):
    options = {"sensitive_features": X.x0 > 0, "explainers": [], "favorable_label": 1}
    y = (X.x11 > 0).astype(int)
    tm.audit(model, X, y, **options)
    limit, clock.now = clock.now + 3 * ROW, 0
    found = tm.audit(model, X, y, reason_codes=True, time_limit=limit, **options)
    assert clock.now < limit + 1.5 * ROW and was_cut(found)
    assert 0 < found.record.reasons.n_explained < 10


def test_a_limit_that_is_not_reached_changes_nothing(model):
    options = {"explainers": ["shap"], "n_rows": 2, "diversity_rows": 0, "task": "regression"}
    free, limited = (
        tm.compare_explainers(model, X, time_limit=limit, **options) for limit in (None, 1e9)
    )
    pd.testing.assert_frame_equal(free.scores, limited.scores)
    assert not was_cut(limited)
