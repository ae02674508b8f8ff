"""How groups, and the lack of one, are spelt."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import trustmo as tm
from trustmo.cli import main


def audited(counts, **options):
    """`counts` maps each name to its selected rows and all its rows."""
    names = [name for name, (_, n) in counts.items() for _ in range(n)]
    selected = np.concatenate([np.arange(n) < k for k, n in counts.values()])
    return tm.audit_predictions(None, selected, sensitive_features={"g": names}, **options)


def sizes(result):
    return result.fairness.counts.set_index("group")["n"].to_dict()


def codes(result):
    return [finding.code for finding in result.findings]


SEXES = {"Male": (250, 500), "Female": (225, 500)}


def test_those_who_decline_to_say_are_no_group():
    result = audited(SEXES | {"Decline to self-identify": (65, 100)})
    ratios = result.fairness.impact_ratios.set_index("group")["ratio"]
    assert ratios.to_dict() == {"Female": pytest.approx(0.9), "Male": 1}
    assert sizes(result)["unknown"] == 100
    for template in ("full", "nyc-ll144", "fair-lending"):
        assert "“Decline to self-identify” (100" in result.to_html(template=template)


@pytest.mark.parametrize(
    "name",
    [
        *("Unknown", "PREFER NOT TO SAY", "I don’t wish to answer", "Declined", "N/A", "#N/A", "?"),
        *("not_specified", "Sex Not Available", "I do not want to answer.", "NULL", "Undisclosed"),
        "Information not provided by applicant in mail, internet, or telephone application",
        *("Decline To Self Identify", "Chose not to disclose", "Did not self-identify", "Refused"),
        *("I'd rather not say", "Prefers not to say", "I wish not to answer", "Not Indicated"),
        *("Unstated", "No information", "Unable to obtain", "Patient declined", "Unknown/Declined"),
        *("Declines to state", "I prefer not to answer this question", "Don't know"),
    ],
)
def test_ordinary_spellings_are_unknown(name):
    result = audited(SEXES | {name: (1, 7)})
    assert result.fairness.attributes[0].unknown_spellings == {name: 7}
    assert sizes(result) == {"Female": 500, "Male": 500, "unknown": 7}


@pytest.mark.parametrize(
    ("name", "doubtful"),
    [
        *(("NA", True), ("Other/Unknown", True), ("None", False), ("Other", False)),
        *(("Not Hispanic or Latino", False), ("Non-binary", False), ("No", False)),
        ("Not applicable", True),
    ],
)
def test_a_name_that_could_be_a_group_stays_one(name, doubtful):
    result = audited(SEXES | {name: (1, 7)})
    assert sizes(result)[name] == 7 and ("groups.stand_in" in codes(result)) == doubtful


def test_further_spellings_can_be_listed_and_a_reference_is_always_a_group():
    counts = SEXES | {"code 9": (3, 4), "Unknown": (1, 2)}
    assert sizes(audited(counts, unknown="Code 9"))["unknown"] == 6
    assert sizes(audited(counts, reference={"g": "Unknown"}))["Unknown"] == 2


@pytest.mark.parametrize("stand_in", [8888, "Prefer not to say"])
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("bands", [None, {"age": [30, 60]}])
def test_an_unknown_age_is_in_no_band(stand_in, as_text, bands):
    ages = [*range(18, 78)] * 2
    given = pd.Series([*ages, *[stand_in] * 9], name="age")
    table = pd.DataFrame({"age": given.astype(str) if as_text else given, "d": np.arange(129) % 2})
    options = {"unknown": [8888], "bands": bands}
    clean = tm.audit_predictions(
        None, table.d, sensitive_features={"age": [*ages, *[None] * 9]}, bands=bands
    )
    for result in (
        tm.audit_predictions(None, table.d, sensitive_features=table.age, **options),
        tm.audit_chunks([table[:50], table[50:]], None, "d", sensitive_features="age", **options),
    ):
        assert sizes(result) == sizes(clean)
        assert result.fairness.attributes[0].unknown_spellings == {str(stand_in): 9}


@pytest.mark.parametrize(
    "spelling",
    [unicodedata.normalize("NFD", "Māori"), "Māori.", " māori", "Mā\u200bori", "MĀORI\xa0"],
)
def test_another_spelling_is_the_same_group(spelling):
    result = audited({spelling: (1, 1), "Māori": (20, 49), "Pākehā": (30, 50)})
    assert sizes(result) == {"Māori": 50, "Pākehā": 50} and "groups.reading" in codes(result)
    named = audited({"Māori": (20, 49), "Pākehā": (30, 50)}, reference={"g": spelling})
    assert set(named.fairness.disparities["reference"]) == {"Māori"}


@pytest.mark.parametrize(
    ("name", "other", "named"),
    [
        ("Māori", "Maori", True),
        ("African American", "African-American", True),
        ("Hispanic", "Hispanc", True),
        ("Female", "Femlae", True),
        ("Female", "F", True),
        ("Black or African American", "Black/African American", True),
        ("Female", "Male", False),
        ("Hispanic or Latino", "Not Hispanic or Latino", False),
        ("Group A", "Group B", False),
        ("A+", "A-", False),
        ("18-25", "18-35", False),
    ],
)
def test_a_near_duplicate_is_kept_apart_and_named(name, other, named):
    result = audited({name: (50, 100), other: (1, 2)})
    assert len(sizes(result)) == 2 and ("groups.near_duplicate" in codes(result)) == named


@pytest.mark.parametrize("more", ["", "--chunked", "--bands age=30,60 --chunked", "--bands age=30"])
def test_the_command_counts_unknown_ages(more, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ages = [*range(18, 78), *range(18, 78), *[8888] * 5, *["Prefer not to say"] * 6]
    pd.DataFrame({"age": ages, "d": np.arange(131) % 2}).to_csv("d.csv", index=False)
    command = f"audit d.csv --prediction d --sensitive age --unknown 8888 --json a.json {more}"
    done = CliRunner().invoke(main, command)
    assert done.exit_code == 0, done.output
    spellings = tm.load_audit("a.json").fairness.attributes[0].unknown_spellings
    assert spellings == {"8888": 5, "Prefer not to say": 6}


def test_a_code_can_be_unknown_in_one_attribute_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"race": [1, 2, 9] * 20, "region": [8, 9] * 30, "d": [0, 1, 1, 0] * 15})
    table.to_csv("d.csv", index=False)
    flags = "--prediction d --sensitive race --sensitive region --unknown Race=9 --json a.json"
    assert CliRunner().invoke(main, f"audit d.csv {flags}").exit_code == 0
    options = {"sensitive_features": table[["race", "region"]], "unknown": {"race": 9}}
    for result in (tm.audit_predictions(None, table.d, **options), tm.load_audit("a.json")):
        race, region, _ = result.fairness.attributes
        assert (race.unknown_spellings, region.unknown_spellings) == ({"9": 20}, {})
    with pytest.raises(tm.InputError, match="attribute in unknown 'rase'"):
        tm.audit_predictions(None, table.d, **options | {"unknown": {"rase": 9}})
