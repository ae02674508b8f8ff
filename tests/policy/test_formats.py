from xml.etree import ElementTree

import trustmo as tm


def verdict(group="a"):
    audit = tm.audit_predictions(
        [0, 1] * 200, [0, 1] * 100 + [0] * 200, sensitive_features=[group] * 200 + ["b"] * 200
    )
    rules = [
        {"name": "Floor", "metric": metric, "max": 0.7}
        for metric in ("demographic_parity_difference", "equalized_odds_difference")
    ]
    return audit.check(tm.Policy(name=group, rule=rules))


def test_rules_with_one_name_are_separate_junit_cases_with_their_reasons():
    passed, failed = ElementTree.fromstring(verdict().to_junit()).iter("testcase")
    assert failed.get("name") == passed.get("name") + " (2)"
    assert len(passed) == 0
    failure = failed.find("failure")
    assert failure.text.startswith("fail: Floor") and failure.get("message") in failure.text


def test_a_name_starts_no_link_in_markdown():
    assert r"www\.example.org" in verdict("www.example.org").to_markdown()
