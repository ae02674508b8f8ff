"""Every table of an audit, by name."""

import pandas as pd

from trustmo.auditing.verdict import PolicyResult
from trustmo.results.audit import AuditRecord
from trustmo.results.findings import Finding
from trustmo.results.reasons import ReasonShare
from trustmo.results.record import as_frame

_TABLES = {
    "fairness": (
        *(
            "overall",
            "counts",
            "by_group",
            "disparities",
            "summary",
            "definitions",
            "impact_ratios",
        ),
        *("recalls", "conditional", "calibration", "thresholds", "similarity", "sources"),
    ),
    "explanations": (
        "scores",
        "dominance",
        "diversity",
        "paired_tests",
        "cost",
        "agreement",
        "by_group",
    ),
    "alternatives": ("changes", "points", "conflicts"),
}
FAIRNESS_TABLES = tuple(f"fairness_{name}" for name in _TABLES["fairness"])


def tables_of(record: AuditRecord, omit_small: bool = False) -> dict[str, pd.DataFrame]:
    tables = {"findings": as_frame(record.findings, list(Finding.model_fields))}
    for section, names in _TABLES.items():
        for name in names if (part := getattr(record, section)) else ():
            table = getattr(part, name)
            tables[f"{section}_{name}"] = table.reset_index() if table.index.name else table
    if record.fairness and omit_small:
        columns = list(record.fairness.impact_ratios)
        tables["fairness_impact_ratios"] = as_frame(record.fairness.impacts(omit_small), columns)
    if record.reasons:
        tables["reasons"] = as_frame(record.reasons.shares, list(ReasonShare.model_fields))
    if record.policy:
        tables["policy"] = PolicyResult(record.policy).checks
    return {name: table for name, table in tables.items() if len(table)}
