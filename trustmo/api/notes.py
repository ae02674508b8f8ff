"""Adds to an audit what reading its file changed."""

from collections.abc import Sequence

from trustmo.api.result import Audit
from trustmo.results.findings import Finding, worst_first


def with_notes(result: Audit, notes: Sequence[str]) -> Audit:
    if not notes:
        return result
    unseen = any("not trained on" in note for note in notes)
    finding = Finding(
        code="file.reading",
        severity="warning" if unseen else "note",
        title="Some values are new to the model"
        if unseen
        else "Some values in the file were merged or set aside",
        detail=" ".join(dict.fromkeys(notes)),
    )
    return Audit(
        result.record.model_copy(update={"findings": worst_first([*result.findings, finding])})
    )
