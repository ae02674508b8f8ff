import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier

import trustmo as tm
from trustmo.io.spreadsheet import write_csv

WEIGHTS = np.array([3, -2, 1.5, 1, -0.8, 0.6, 0.5, 0.4, 0, 0])
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 10)), columns=list("abcdefghij"))
SCORES = TABLE @ WEIGHTS


def scorecard(X):
    return expit(X @ WEIGHTS)


@pytest.fixture(scope="module")
def codes():
    return tm.reason_codes(scorecard, TABLE, TABLE, favorable_label=1)


def true_reasons(reference):
    effects = ((TABLE - reference.mean()) * WEIGHTS)[SCORES < 0]
    adverse = effects.where(effects < 0.01 * effects.clip(upper=0).sum(axis=1).to_numpy()[:, None])
    return effects, {
        row: list(line.dropna().nsmallest(4).index) for row, line in adverse.iterrows()
    }


def test_a_scorecards_reasons_are_the_true_ones(codes):
    effects, reasons = true_reasons(TABLE)
    pd.testing.assert_frame_equal(codes.effects, effects, atol=1e-6)
    assert codes.table.groupby("row")["feature"].agg(list).to_dict() == reasons
    assert codes.units == "log-odds"
    assert codes.not_declined.equals(TABLE.index[SCORES >= 0])


def test_the_reference_can_be_those_just_above_the_cut_off():
    found = tm.reason_codes(scorecard, TABLE, TABLE, favorable_label=1, reference="near_cutoff")
    _, reasons = true_reasons(TABLE.loc[SCORES[SCORES >= 0].nsmallest(20).index])
    assert found.table.groupby("row")["feature"].agg(list).to_dict() == reasons


def test_an_unused_column_is_never_a_reason_even_among_interactions():
    table = TABLE.assign(j=TABLE.a + 0.01)
    found = tm.reason_codes(
        lambda X: X.a * X.b + np.maximum(X.c, X.d * X.a),
        table,
        table,
        threshold=0.5,
        stability_runs=0,
    )
    assert set(found.table["feature"].dropna()) == set("abcd")
    assert (found.effects[list("efghij")] == 0).all(axis=None)
    assert found.table["stability"].isna().all()


def test_the_favourable_label_sets_the_direction(codes):
    risk = tm.reason_codes(lambda X: 1 - scorecard(X), TABLE, TABLE, favorable_label=0)
    pd.testing.assert_frame_equal(risk.effects, codes.effects, atol=1e-6)


def test_large_reasons_are_stable_and_marginal_ones_are_not(codes):
    table = codes.table
    assert (table.query("share > 0.4")["stability"] == 1).all()
    assert table.query("share < 0.04")["stability"].min() <= 0.5
    assert (table["note"] != "").equals(table["stability"] < 0.5)


def test_a_person_with_no_adverse_column_is_listed_with_a_note():
    star = pd.DataFrame([np.sign(WEIGHTS)], columns=TABLE.columns, index=["star"])
    table = tm.reason_codes(lambda X: X @ WEIGHTS, star, TABLE, threshold=11).table
    assert table["row"].tolist() == ["star"] and "No column" in table["note"][0]


def test_nobody_declined_gives_an_empty_table(tmp_path):
    found = tm.reason_codes(scorecard, TABLE[SCORES > 0], TABLE, favorable_label=1)
    assert found.table.empty and found.summary.empty and "0 declined" in repr(found)
    assert list(pd.read_csv(found.to_csv(tmp_path / "none.csv"))) == list(found.table)


def test_a_pipeline_gives_the_persons_own_values_in_words(loans, lender):
    X, _ = loans
    person = pd.DataFrame([[20.0, np.float64(40), "clerk", "female", 7]], columns=X.columns)
    found = tm.reason_codes(
        lender, person, X, favorable_label="yes", wording={"debt": "Owes {value}"}
    )
    assert set(found.table["reason"]) == {
        "Owes 40",
        "Income (20) is below the average of all applicants",
        "Job is clerk",
        "Sex is female",
    }
    assert "CLERK" in found.reworded({"job": str.upper}).table["reason"].tolist()


def test_votes_give_the_same_reasons_for_any_n_jobs():
    forest = RandomForestClassifier(5, random_state=0).fit(TABLE, TABLE.a > 0)
    one, two = (
        tm.reason_codes(forest, TABLE, TABLE, background=10, stability_runs=1, n_jobs=n)
        for n in (1, 2)
    )
    assert one.summary.loc["a", "first"] > 0.9
    pd.testing.assert_frame_equal(one.table, two.table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Pass threshold"),
        ({"threshold": 2e3, "reference": "near_cutoff"}, "approves no row"),
        ({"threshold": 0, "reference": "near"}, "near_cutoff"),
        ({"threshold": 0, "wording": {"aa": "x"}}, "Did you mean 'a'"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.reason_codes(lambda X: X @ WEIGHTS, TABLE, TABLE, **options)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text('=+-@;\t\r\n ",a1é', max_size=8))
def test_no_cell_of_the_file_is_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    write_csv(pd.DataFrame({text: [text, "=1+1"], "effect": [-1.5, 2]}), path)
    for delimiter in ",;\t":
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for line in csv.reader(file, delimiter=delimiter) for cell in line]
        assert all(cell == "-1.5" or cell.lstrip()[:1] not in set("=+-@") for cell in cells)
    assert pd.read_csv(path)["effect"].tolist() == [-1.5, 2]


def test_a_knock_out_rule_does_not_make_a_helpful_column_a_reason():
    person = pd.DataFrame([[0.25, 1.5, *[0] * 8]], columns=TABLE.columns)
    found = tm.reason_codes(
        lambda X: expit(3 * X.a - 2 * X.b - 2) * (X.j < 1.3), person, TABLE, favorable_label=1
    )
    assert found.table["feature"].tolist() == ["b"]


def test_a_lone_score_is_not_guessed_to_be_that_of_class_0():
    with pytest.raises(tm.InputError, match="could refer to either class"):
        tm.reason_codes(scorecard, TABLE, TABLE, pos_label=0)


def test_wording_takes_a_format_and_leaves_other_braces():
    X = pd.DataFrame({"income": np.linspace(20_000.4, 90_000, 50)})
    codes = tm.reason_codes(lambda rows: rows["income"], X.head(1), X, threshold=50_000)
    worded = codes.reworded({"income": "{value:,.0f} is {low}"})
    assert worded.table["reason"].tolist() == ["20,000 is {low}"]
    assert "at least 50000" in codes.reading
