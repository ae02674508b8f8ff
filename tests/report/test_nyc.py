import re

import numpy as np
import pytest

import trustmo as tm
from trustmo.sections.fairness.nyc import missing_tables

ALL = ["sex", "race or ethnicity", "their intersection"]


@pytest.mark.parametrize(
    ("names", "missing"),
    [
        (("sexual_orientation", "grace_period"), ALL),
        (("Essex", "TRACE_ID"), ALL),
        (("applicant_sex", "Race/Ethnicity"), []),
        (("applicantGender", "RACE1"), []),
        (("SEX", "terrace"), ALL[1:]),
    ],
)
def test_sex_and_race_are_known_by_whole_words(names, missing):
    groups = dict(zip(names, (list("aabb") * 5, list("cd") * 10), strict=True))
    audit = tm.audit_predictions(None, [0, 1, 1, 0, 1] * 4, sensitive_features=groups)
    assert missing_tables(audit.fairness) == missing


@pytest.mark.parametrize(("favorable", "side", "count"), [(1, "Above", 1), (0, "Below", 3)])
def test_the_heading_says_which_side_of_the_median_is_counted(favorable, side, count):
    audit = tm.audit_predictions(
        None,
        y_score=np.arange(1, 9) / 9,
        sensitive_features={"sex": list("fffmfmmm")},
        pos_label=1,
        favorable_label=favorable,
    )
    page = " ".join(re.sub(r"<[^>]+>", " ", audit.to_html(template="nyc-ll144")).split())
    assert f"People {side} the median Rate Impact ratio f 4 {count} " in page
