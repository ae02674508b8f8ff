"""A policy's verdict as text, as JUnit XML and as Markdown."""

import html
import math
import re
from collections import Counter
from xml.etree import ElementTree

from trustmo.core.text import amount, counted, joined_notes, printable
from trustmo.results.policy import PolicyRecord, RuleCheck, worst_first

# The full stop after "www" would start a link.
_MARKUP = re.compile(r"([\\`*_{}\[\]()#!|~$@:=+]|(?<=www)\.)", re.IGNORECASE)


def headline(record: PolicyRecord) -> str:
    counts = Counter(check.status for check in worst_first(record))
    tally = ", ".join(f"{count} {status}" for status, count in counts.items())
    return f"{record.name}: {record.status} ({counted(len(record.checks), 'check')}: {tally})"


def figure(check: RuleCheck) -> str:
    interval = "" if math.isnan(check.low) else f" ({amount(check.low)} to {amount(check.high)})"
    return amount(check.value) + interval


def _message(check: RuleCheck) -> str:
    return joined_notes(figure(check), f"must be {check.requirement}", check.note)


def as_text(record: PolicyRecord) -> str:
    lines = [f"  {c.status:<13}{c.rule}, {c.subject}: {_message(c)}" for c in worst_first(record)]
    return "\n".join(map(printable, [headline(record), *lines]))


def as_junit(record: PolicyRecord) -> str:
    """What is not settled is an error. As a skipped test, a pipeline would show it in green."""
    kinds = [{"fail": "failure", "pass": ""}.get(check.status, "error") for check in record.checks]
    totals = {
        "name": printable(record.name),
        "tests": str(len(kinds)),
        "failures": str(kinds.count("failure")),
        "errors": str(kinds.count("error")),
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    cases = zip(record.checks, kinds, _case_names(record), strict=True)
    for check, kind, (rule, name) in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=rule, name=name)
        if kind:
            message = printable(_message(check))
            reason = ElementTree.SubElement(case, kind, type=check.status, message=message)
            # GitLab shows the body, and not the message.
            reason.text = printable(f"{check.status}: {check.rule}, {check.subject}: {message}")
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"


def _case_names(record: PolicyRecord) -> list[tuple[str, str]]:
    """Repeats are numbered: of cases with one name GitLab keeps the first, which may be a pass."""
    names: dict[tuple[str, str], None] = {}
    for check in record.checks:
        rule, plain = printable(check.rule), printable(f"{check.subject}: {check.requirement}")
        name, number = plain, 1
        while (rule, name) in names:
            number += 1
            name = f"{plain} ({number})"
        names[rule, name] = None
    return list(names)


def as_markdown(record: PolicyRecord) -> str:
    lines = [
        f"### {_plain(headline(record))}",
        "",
        "| Status | Rule | For | Value | Must be | Note |",
        "| --- " * 6 + "|",
    ]
    for check in worst_first(record):
        cells = (
            check.status,
            check.rule,
            check.subject,
            figure(check),
            check.requirement,
            check.note,
        )
        lines.append(f"| {' | '.join(map(_plain, cells))} |")
    return "\n".join(lines) + "\n"


def _plain(text: str) -> str:
    return html.escape(_MARKUP.sub(r"\\\1", printable(text)), quote=False)
