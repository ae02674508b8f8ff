"""Compares two audits."""

import os
from pathlib import Path

import pandas as pd

from trustmo.auditing.differences import compare_records
from trustmo.auditing.result import Reportable
from trustmo.auditing.saving import load_record
from trustmo.core.errors import InputTypeError
from trustmo.core.seeds import preserved_global_state
from trustmo.core.text import amount, counted, printable
from trustmo.core.validation import check_fraction
from trustmo.io.atomic import FilePath, written
from trustmo.results.changes import ChangesRecord, Swap
from trustmo.results.record import as_frame
from trustmo.sections.options import AuditOptions
from trustmo.sections.registry import AuditRecord, pages

_PRINTED = 12


class AuditChanges:
    """The result of `compare_audits`.

    Parameters
    ----------
    record : ChangesRecord
        The changes as plain data. `compare_audits` supplies it.

    Examples
    --------
    >>> import trustmo as tm
    >>> result = tm.audit_predictions(None, [1, 1, 1, 0] * 50, sensitive_features=["a", "b"] * 100)
    >>> tm.compare_audits(result, result).changes["status"].iloc[0]
    'within noise'
    """

    def __init__(self, record: ChangesRecord) -> None:
        self.record = record

    @property
    def changed(self) -> bool:
        """Whether any figure moved by more than noise."""
        return bool(self.record.beyond_noise)

    @property
    def changes(self) -> pd.DataFrame:
        """Each figure in both audits. `status` is "changed", "within noise" or "not tested"."""
        columns = ["metric", "attribute", "group", "label", "before", "after", "difference"]
        return as_frame(self.record.shifts, [*columns, "p_value", "status", "note"])

    @property
    def context(self) -> pd.DataFrame:
        """The hashes, settings and versions that differ."""
        return as_frame(self.record.context, list(Swap.model_fields))

    @property
    def verdicts(self) -> pd.DataFrame:
        """The verdicts that differ. Near a limit, noise alone can flip one."""
        return as_frame(self.record.verdicts, list(Swap.model_fields))

    def to_html(self, path: FilePath | None = None) -> str | Path:
        """Write a page that shows the changes.

        Parameters
        ----------
        path : str or path, optional
            Where to write it.

        Returns
        -------
        Path or str
            The file's path, or with no `path` the text itself.
        """
        with preserved_global_state():
            from trustmo.report.html import render_changes

            return written(render_changes(self.record, pages()), path)

    def __repr__(self) -> str:
        record, moved = self.record, self.record.beyond_noise
        tested = counted(sum(shift.status != "not tested" for shift in record.shifts), "figure")
        headline = f"No change beyond noise in {tested}"
        if moved:
            headline = f"Changed beyond noise: {len(moved)} of {tested}"
        shown = [f"{s.metric}, {s.subject}: {amount(s.before)} to {amount(s.after)}" for s in moved]
        lines = [f"{headline}. {record.caveat}".rstrip(), *_first(shown)]
        for title, swaps in (("Verdicts", record.verdicts), ("Also different", record.context)):
            if swaps:
                lines += [title, *_first([f"{s.name}: {s.before} to {s.after}" for s in swaps])]
        return "\n".join(map(printable, lines))


def _first(lines: list[str]) -> list[str]:
    if len(lines) > _PRINTED:
        lines = [*lines[:_PRINTED], f"… and {len(lines) - _PRINTED:,} more"]
    return [f"  {line}" for line in lines]


def compare_audits(
    before: Reportable | FilePath,
    after: Reportable | FilePath,
    *,
    confidence: float = AuditOptions.confidence,
) -> AuditChanges:
    """What changed between two audits, or two saved files, and what of it is beyond noise.

    If nothing has changed, the chance that any figure is called changed is at most
    1 − `confidence`. The tests take the rows to be independent samples; where both audits are
    of the same rows, they miss small changes.

    Parameters
    ----------
    before, after : Audit or path
        The two audits, or the files that they were saved to.
    confidence : float
        The level of the tests, taken together.

    Returns
    -------
    AuditChanges
        Each figure in both audits, and the verdicts and settings that differ.

    Examples
    --------
    >>> import trustmo as tm
    >>> groups = ["a", "b"] * 200
    >>> before = tm.audit_predictions(None, [1, 1, 0, 0] * 100, sensitive_features=groups)
    >>> after = tm.audit_predictions(None, [1, 0, 0, 0] * 100, sensitive_features=groups)
    >>> tm.compare_audits(before, after).changed, tm.compare_audits(before, before).changed
    (True, False)
    """
    level = check_fraction("confidence", confidence)
    return AuditChanges(compare_records(_record(before), _record(after), level))


def _record(given: Reportable | FilePath) -> AuditRecord:
    if isinstance(given, Reportable):
        return given.record
    if isinstance(given, str | os.PathLike):
        return load_record(given)
    raise InputTypeError(f"Expected an audit or the path of a saved one, but got {given!r:.60}.")
