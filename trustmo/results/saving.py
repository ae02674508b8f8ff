"""An audit as a versioned JSON file."""

from pathlib import Path
from typing import Literal

from trustmo.io.atomic import FilePath, write_text
from trustmo.io.documents import read_json
from trustmo.results.audit import AuditRecord
from trustmo.results.record import Record


class SavedAudit(Record):
    format: Literal["trustmo-audit"] = "trustmo-audit"
    version: Literal[1] = 1
    audit: AuditRecord


def save_record(record: AuditRecord, path: FilePath) -> Path:
    return write_text(path, SavedAudit(audit=record).model_dump_json() + "\n")


def load_record(path: FilePath) -> AuditRecord:
    return read_json(path, SavedAudit, "a saved audit").audit
