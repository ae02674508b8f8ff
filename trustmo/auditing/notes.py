"""Adds to an audit what reading its file changed."""

from collections.abc import Sequence

from trustmo.auditing.result import Audit
from trustmo.io.columns import Note
from trustmo.results.findings import Finding, worst_first


def with_notes(result: Audit, notes: Sequence[Note]) -> Audit:
    if not notes:
        return result
    warning = any(note.warning for note in notes)
    finding = Finding(
        code="file.reading",
        severity="warning" if warning else "note",
        title="Some values are new to the model"
        if warning
        else "Some values in the file were merged or set aside",
        detail=" ".join(dict.fromkeys(note.text for note in notes)),
    )
    return Audit(
        result.record.model_copy(update={"findings": worst_first([*result.findings, finding])})
    )
