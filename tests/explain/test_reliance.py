"""Reliance and the shares of gaps, on models whose Shapley values have a closed form."""

import numpy as np
import pandas as pd
import pytest
import skops.io as skops
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import trustmo as tm
from trustmo.cli import main
from trustmo.explain.reliance.sampling import Sizes
from trustmo.models.model import rows_predicted

WEIGHTS = np.array([1.0, -0.5, 2.0, 0.0])


def people(n, seed=0, share=0.3):
    rng = np.random.default_rng(seed)
    group = pd.Series(np.where(rng.random(n) < share, "b", "a"), name="g")
    X = pd.DataFrame(
        {
            "income": rng.normal(-1.5 * (group == "b")),
            "debt": rng.exponential(size=n),
            "owner": (rng.random(n) < 0.1).astype(float),
            "unused": rng.normal(size=n),
        }
    )
    return X, group


def scorecard(columns=("income", "debt", "owner", "unused")):
    model = LogisticRegression().fit(pd.DataFrame(np.eye(4), columns=columns), ["no", "yes"] * 2)
    model.coef_, model.intercept_ = WEIGHTS[None], np.array([0.5])
    return model


def points(rows):
    return rows @ WEIGHTS


def audited(model, X, group, **options):
    labels = {"task": "regression"} if model is points else {"favorable_label": "yes"}
    return tm.audit(model, X, sensitive_features=group, **{"explainers": []} | labels | options)


def of(table, group):
    return table[table["group"] == group].set_index("feature").sort_index()


X, GROUP = people(400)


@pytest.fixture(scope="module")
def result():
    return audited(scorecard(), X, GROUP)


def test_a_scorecards_reliance_is_its_closed_form(result):
    table, sizes = result.reliance, ((X - X.mean()) * WEIGHTS).abs()
    assert list(table) == ["feature", "attribute", "group", "value", "low", "high"]
    assert table.attrs == {"unit": "log-odds", "target": "yes", "exact": True}
    for group, rows in {"all": sizes, "a": sizes[GROUP == "a"], "b": sizes[GROUP == "b"]}.items():
        np.testing.assert_allclose(of(table, group)["value"], rows.mean().sort_index(), atol=1e-9)
    assert (table.query("feature == 'unused'")[["value", "low", "high"]] == 0).all(axis=None)


def test_the_shares_add_up_to_the_gap_in_the_models_own_output(result):
    shares, means = of(result.gap_shares, "b"), X.groupby(GROUP).mean()
    expected = (means.loc["b"] - means.loc["a"]) * WEIGHTS
    np.testing.assert_allclose(shares["value"], expected.sort_index(), atol=1e-9)
    margin = scorecard().decision_function(X)
    gap = margin[GROUP == "b"].mean() - margin[GROUP == "a"].mean()
    assert shares["difference"].tolist() == pytest.approx([gap] * 4)
    assert shares["share"].sum() == pytest.approx(1)


def test_an_interaction_is_split_as_shapley_splits_it():
    table = pd.DataFrame({"u": [0, 0, 1, 1] * 25, "v": [0, 1, 0, 1] * 25})
    tree = DecisionTreeRegressor().fit(table, 8 * table.u * table.v)
    found = tm.audit(tree, table, sensitive_features="u", explainers=[])
    # Against even odds, the rows 00, 01, 10 and 11 give u the values -1, -3, 1 and 3.
    assert found.reliance["value"].tolist() == pytest.approx([2, 2, 2, 1, 2, 3])
    assert of(found.gap_shares, 0)["value"].tolist() == pytest.approx([-4, 0])


def test_the_findings_name_what_is_used_and_what_carries_a_failed_gap(result):
    found = {finding.code: finding for finding in result.findings}
    assert found["reliance.top"].title.startswith("The model relies most on income, ")
    assert found["reliance.gap"].title.endswith("between b and a comes most through income")
    assert "log-odds of “yes”" in found["reliance.gap"].detail
    fair = audited(scorecard(), X, np.arange(len(X)) % 2)
    assert "reliance.gap" not in [finding.code for finding in fair.findings]


def test_weights_count_as_repeated_rows():
    weight = np.where(X.income > 0, 6, 1) * (X.debt < 3)
    table = audited(scorecard(), X, GROUP, sample_weight=weight).reliance
    repeated = X.loc[X.index.repeat(weight)]
    expected = ((repeated - repeated.mean()) * WEIGHTS).abs().mean().sort_index()
    np.testing.assert_allclose(of(table, "all")["value"], expected, rtol=0.01)


def test_a_small_group_is_topped_up_without_tilting_the_whole(monkeypatch):
    monkeypatch.setattr("trustmo.sections.reliance.measuring._EXACT", Sizes(300, 100, 300))
    table, group = people(4_000, share=0.02)
    table.loc[group == "b", "income"] -= 10
    found = audited(scorecard(), table, group)
    assert found.record.reliance.n_explained < 500
    assert found.record.reliance.groups[1].n == (group == "b").sum()
    truth = (table.income - table.income.mean()).abs().mean()
    assert of(found.reliance, "all").loc["income", "value"] == pytest.approx(truth, rel=0.15)


def test_intervals_allow_for_the_background():
    """Rows alone give about half the width for a rare flag, whose reliance is 2p(1 - p)w."""
    table, group = people(3_000)
    row = of(audited(scorecard(), table, group).reliance, "all").loc["owner"]
    error = 2 * 2 * (1 - 2 * 0.1) * np.sqrt(0.1 * 0.9 / 3_000)
    assert 0.7 < (row.high - row.low) / (2 * 1.96 * error) < 1.6


def test_a_function_is_called_only_on_request_and_agrees_with_the_sources():
    start = rows_predicted()
    assert audited(points, X, GROUP, reliance=False).reliance is None
    without = rows_predicted() - start
    assert audited(points, X, GROUP).gap_shares is None
    assert rows_predicted() - start == 2 * without
    found = audited(points, X, GROUP, reliance=True)
    assert not found.reliance.attrs["exact"] and "estimates from calling" in found.to_html()
    truth = ((X - X.mean()) * WEIGHTS).abs().mean().sort_index()
    np.testing.assert_allclose(of(found.reliance, "all")["value"], truth, rtol=0.25)
    sources = found.fairness.sources.set_index("column").sort_index()
    np.testing.assert_allclose(of(found.gap_shares, "b")["value"], sources["contribution"])


def test_row_order_and_threads_change_nothing(result):
    order = np.random.default_rng(0).permutation(len(X))
    other = audited(scorecard(), X.iloc[order], GROUP.iloc[order], n_jobs=2)
    assert other.record.reliance == result.record.reliance


@pytest.mark.parametrize(("name", "shown"), [("g", "g"), ("all", "all (attribute)")])
def test_a_group_named_all_is_not_everyone(name, shown):
    table = audited(scorecard(), X, {name: GROUP.replace("a", "all")}).reliance
    assert table.query("group == 'all'")["attribute"].unique().tolist() == ["all", shown]


def test_with_many_classes_the_favourable_one_is_explained():
    table = pd.DataFrame({"u": [0, 0, 1, 1] * 25, "v": [0, 1, 0, 1] * 25})
    tree = DecisionTreeClassifier().fit(table, ["yes", "yes", "no", "later"] * 25)
    found = audited(tree, table, "v").reliance
    assert of(found, "all")["value"].to_dict() == pytest.approx({"u": 0.5, "v": 0})
    unnamed = tm.audit(tree, table, sensitive_features="v", explainers=[])
    assert unnamed.gap_shares.empty and "predicted class" in unnamed.to_html()


def test_an_audit_out_of_time_says_so_and_still_saves_and_renders(tmp_path):
    late = audited(scorecard(), X, GROUP, time_limit=1e-9)
    assert late.reliance is None
    assert any("reliance figures were not run" in finding.title for finding in late.findings)
    page = tm.load_audit(late.save(tmp_path / "a.json")).to_html()
    assert 'id="reliance"' not in page and "Use by the model" in page


def test_the_page_has_one_figure_for_each_question_and_keeps_text_as_text(tmp_path):
    names = ["<i>pay</i> $x^$", "W" * 200, "{{7*7}}", "_"]
    found = audited(scorecard(names), X.set_axis(names, axis=1), GROUP.replace("b", "<u>b"))
    loaded = tm.load_audit(found.save(tmp_path / "a.json"))
    assert loaded.record.reliance == found.record.reliance
    assert {"reliance", "reliance_gap_shares", "fairness_sources"} <= set(loaded.tables())
    page = loaded.to_html()
    assert "<i>pay" not in page and "<u>" not in page and "&lt;i&gt;pay" in page
    assert page.count("Part of the gap") == 1 and "Use by the model" not in page


def test_bad_options_are_named():
    with pytest.raises(tm.InputTypeError, match="reliance must be True, False or None"):
        audited(points, X, GROUP, reliance="yes")
    with pytest.raises(tm.InputError, match="feature_groups groups reasons, so it needs"):
        audited(scorecard(), X, GROUP, feature_groups={"Money": ["debt"]})


def test_the_flags_reach_the_audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("trustmo.report.html.render", lambda *_: "")
    X.assign(g=GROUP).to_csv("a.csv", index=False)
    skops.dump(scorecard(), "m.skops")
    command = """audit a.csv --model m.skops --sensitive g --favorable yes --explainer none --jobs 1
    --json a.json --no-reliance --reason-codes --feature-group Money=income,debt"""
    done = CliRunner().invoke(main, command.split())
    assert done.exit_code == 0, done.output
    found = tm.load_audit("a.json")
    assert found.reliance is None
    assert set(found.tables()["reasons"]["feature"]) == {"Money", "owner"}
