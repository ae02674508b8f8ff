from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats
from statsmodels.stats.proportion import proportions_ztest

import trustmo as tm
from trustmo.cli import main
from trustmo.policy import shifts


def audited(seed, n=1500, penalty=0.0, groups="ab", **options):
    rng = np.random.default_rng(seed)
    group, merit = rng.choice(list(groups), n), rng.normal(size=n)
    truth = merit + rng.normal(size=n) > 0
    return tm.audit_predictions(
        truth, merit - penalty * (group == "b") > 0, sensitive_features=group, **options
    )


def test_two_samples_of_one_source_are_seldom_called_changed():
    audits = [audited(seed, 300) for seed in range(80)]
    alarms = sum(
        tm.compare_audits(*pair).changed for pair in zip(audits[::2], audits[1::2], strict=True)
    )
    assert alarms <= 2


def test_a_real_shift_is_caught_where_it_is():
    result = tm.compare_audits(audited(0), audited(1, penalty=0.6))
    changed = result.changes.query("status == 'changed'")
    assert {"selection_rate", "demographic_parity_difference"} <= set(changed["metric"])
    assert "a" not in set(changed["group"])
    assert ("Demographic parity, group", "pass", "fail") in map(tuple, result.verdicts.to_numpy())
    assert "changed by more than noise" in result.to_html()


def test_the_tests_are_the_usual_ones(monkeypatch):
    monkeypatch.setattr(shifts, "holm", lambda p_values, family: p_values)
    before, after = audited(0), audited(1, penalty=0.1)
    found = tm.compare_audits(before, after).changes.query("metric == 'selection_rate'").iloc[0]
    counts = np.round([1500 * found["before"], 1500 * found["after"]])
    assert found["p_value"] == pytest.approx(proportions_ztest(counts, [1500, 1500])[1])
    amounts = np.random.default_rng(0).normal([[5], [5.1]], size=(2, 1000))
    audits = [tm.audit_predictions(None, own, sensitive_features=[0, 1] * 500) for own in amounts]
    found = tm.compare_audits(*audits).changes.query("metric == 'mean_prediction'").iloc[0]
    assert found["p_value"] == pytest.approx(stats.ttest_ind(*amounts).pvalue, rel=0.1)


def test_a_new_group_and_a_changed_setting_are_listed():
    result = tm.compare_audits(audited(0), audited(1, groups="abc", limit=0.9))
    assert set(result.changes.query("group == 'c' and status == 'changed'")["metric"]) == {
        "share_of_rows"
    }
    gap = result.changes.query("metric == 'demographic_parity_difference'").iloc[0]
    assert (
        gap["status"] == "not tested"
        and "groups differ" in gap["note"]
        and "not be tested" in str(result)
    )
    assert ["limit", "0.8", "0.9"] in result.context.to_numpy().tolist()


def test_rates_of_another_label_are_not_compared():
    with pytest.raises(tm.InputError, match="mean different things"):
        tm.compare_audits(audited(0), audited(0, favorable_label=False))


def test_the_command_writes_the_page(loan_audit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loan_audit.save("a.json")
    done = CliRunner().invoke(main, "compare a.json a.json")
    assert done.exit_code == 0 and "No change beyond noise" in done.output
    assert "Every verdict is the same" in Path("trustmo-changes.html").read_text(encoding="utf-8")
