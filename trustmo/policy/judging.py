"""From a policy and an audit to a verdict."""

import math
from collections.abc import Iterator

from trustmo.policy.figures import Figure, Missing, figures
from trustmo.policy.rules import Policy, Rule
from trustmo.results.audit import AuditRecord
from trustmo.results.evidence import Status
from trustmo.results.policy import PolicyRecord, RuleCheck
from trustmo.results.record import Estimate


def judge(policy: Policy, record: AuditRecord) -> PolicyRecord:
    checks = [check for rule in policy.rules for check in _checks(rule, record)]
    return PolicyRecord(name=policy.name, rules_hash=policy.rules_hash, checks=checks)


def _checks(rule: Rule, record: AuditRecord) -> Iterator[RuleCheck]:
    try:
        found = figures(rule, record)
    except Missing as reason:
        found = [Figure(rule.attribute or rule.method or "the audit", Estimate(note=str(reason)))]
    for figure in found:
        status, why = _verdict(rule, figure)
        estimate = figure.estimate
        yield RuleCheck(
            rule=rule.name or rule.metric,
            metric=rule.metric,
            subject=figure.subject,
            requirement=rule.requirement,
            status=status,
            value=estimate.value,
            low=estimate.low,
            high=estimate.high,
            note="; ".join(filter(None, [why, estimate.note, figure.remark])),
        )


def _verdict(rule: Rule, figure: Figure) -> tuple[Status, str]:
    estimate = figure.estimate
    least, most = rule.bounds
    if not estimate.defined:
        return "undefined", ""
    low, high = (estimate.value,) * 2 if rule.point_estimate else (estimate.low, estimate.high)
    if high < least or low > most:
        return (
            "fail",
            "beyond the limit" if rule.point_estimate else "the whole interval is beyond the limit",
        )
    if any(map(rule.too_wide, figure.significant)) and not rule.point_estimate:
        return "fail", "a gap is beyond the limit, and significant"
    if not (low >= least and high <= most):
        return "inconclusive", "there is no interval" if math.isnan(
            low
        ) else "the interval reaches beyond the limit"
    if figure.missing > rule.max_missing:
        return (
            "inconclusive",
            f"more rows are left out than max_missing, {rule.max_missing:g}, allows",
        )
    return ("inconclusive", "") if figure.incomplete else ("pass", "")
