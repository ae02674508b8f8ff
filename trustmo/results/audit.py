"""A whole audit as plain data."""

from typing import Literal

from trustmo.results.alternatives import AlternativesResult
from trustmo.results.explanations import ExplanationResult
from trustmo.results.fairness import FairnessResult
from trustmo.results.findings import Finding
from trustmo.results.policy import PolicyRecord
from trustmo.results.reasons import ReasonSummary
from trustmo.results.record import Record


class Provenance(Record):
    """What was audited and with what, so that the audit can be run again.

    `model` and `seed` are None for stored predictions. `created` is an ISO date. `data_hash` is a
    SHA-256 of the values that were audited. `data_note` is the user's word on where they are from.
    A function, or stored predictions, has no parameters to hash, so its outputs stand for it.
    """

    title: str
    created: str
    model: str | None
    n_rows: int
    n_features: int | None
    data_hash: str
    model_hash: str
    model_hash_of: Literal["parameters", "outputs"]
    settings: dict[str, str]
    data_note: str = ""
    seed: int | None
    versions: dict[str, str]


class AuditRecord(Record):
    """`findings` come worst first. A part that was not run is None."""

    provenance: Provenance
    findings: tuple[Finding, ...]
    fairness: FairnessResult | None
    explanations: ExplanationResult | None
    alternatives: AlternativesResult | None = None
    reasons: ReasonSummary | None = None
    policy: PolicyRecord | None = None
