"""An audit as a versioned JSON file."""

from pathlib import Path
from typing import Any, Literal

from trustmo.auditing.migration import from_version_1
from trustmo.io.atomic import FilePath, write_text
from trustmo.io.documents import read_json
from trustmo.results.record import Record
from trustmo.sections.registry import AuditRecord


class SavedAudit(Record):
    format: Literal["trustmo-audit"] = "trustmo-audit"
    version: Literal[1, 2] = 2
    audit: AuditRecord


def save_record(record: AuditRecord, path: FilePath) -> Path:
    return write_text(path, SavedAudit(audit=record).model_dump_json() + "\n")


def load_record(path: FilePath) -> AuditRecord:
    saved = read_json(path, SavedAudit, "a saved audit")
    return from_version_1(saved.audit) if saved.version == 1 else saved.audit


def schema() -> dict[str, Any]:
    """The JSON Schema of a saved audit, which `docs/audit.schema.json` publishes."""
    found = SavedAudit.model_json_schema(mode="serialization")
    required = {"required": ["format", "version", "audit"]}
    return (
        {"$schema": "https://json-schema.org/draft/2020-12/schema"} | _without_nan(found) | required
    )


def _without_nan(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    return {key: None if value != value else _without_nan(value) for key, value in part.items()}
