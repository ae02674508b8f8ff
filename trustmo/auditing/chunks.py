"""Audits stored predictions that do not fit in memory."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trustmo.auditing.combinations import Combinations
from trustmo.auditing.notes import with_notes
from trustmo.auditing.provenance import provenance
from trustmo.auditing.result import Audit
from trustmo.core.bands import checked_bands, refuse_quartiles, standing_for_bands
from trustmo.core.errors import InputError, InputTypeError, parameter
from trustmo.core.labels import Label, plain_label
from trustmo.core.rows import Rows
from trustmo.core.unknowns import Unknowns
from trustmo.core.validation import check_choice
from trustmo.fairness.options import FairnessOptions
from trustmo.io.columns import Columns, Note, matching
from trustmo.io.tables import DEFAULT_ENCODING, DataFile, Table
from trustmo.models.stored import Stored
from trustmo.parallel.workers import workers
from trustmo.results.audit import AuditRecord
from trustmo.results.fairness import Correction
from trustmo.results.findings import worst_first
from trustmo.sections.fairness.run import FairnessPlan


@dataclass(frozen=True)
class _Counter:
    keys: list[str]
    weight: str | None
    bands: Mapping[str, Sequence[float]]
    unknown: Mapping[str, Unknowns]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.keys, *filter(None, [self.weight])]))

    def __call__(self, chunk: Any) -> Combinations:
        if not isinstance(chunk, pd.DataFrame):
            raise InputTypeError(f"Each chunk must be a DataFrame, but got {type(chunk).__name__}.")
        self.check(chunk.columns)
        cut = {name: self._for_bands(name, chunk[name]) for name in self.bands}
        return Combinations.of(
            chunk[self.keys].assign(**cut), chunk[self.weight] if self.weight else None
        )

    def _for_bands(self, name: str, column: pd.Series) -> np.ndarray:
        """A sensitive column's values for "not known" stay as they are, to be counted later."""
        if name not in self.unknown:
            return standing_for_bands(name, column, self.bands[name])
        numbers, marked = self.unknown[name].among_numbers(column)
        cut = standing_for_bands(name, numbers, self.bands[name])
        clash = self.unknown[name].among_numbers(pd.Series(cut))[1]
        cut = np.where(clash, np.nextafter(cut, np.inf), cut)
        return np.where(marked, column.to_numpy(dtype=object), cut) if marked.any() else cut

    def check(self, columns: Iterable[Any]) -> None:
        for name in self.columns:
            check_choice("column", name, columns)

    def of_chunks(self, chunks: Iterable[Any]) -> Combinations:
        parts: list[Combinations] = []
        for chunk in chunks:
            parts.append(self(chunk))
            # Merging only once the new parts are as large as the old keeps the cost linear.
            if len(parts) > 1 and sum(len(part.keys) for part in parts[1:]) >= len(parts[0].keys):
                parts = [Combinations.merged(parts)]
        if not any(len(part.keys) for part in parts):
            raise InputError("data is empty: there are no rows to audit.")
        return Combinations.merged(parts)

    def of_dask(self, frame: Any) -> Combinations:
        import dask

        self.check(frame.columns)
        parts = [dask.delayed(self)(part) for part in frame[self.columns].to_delayed()]
        while len(parts) > 1:
            parts = [
                dask.delayed(Combinations.merged)(parts[i : i + 8]) for i in range(0, len(parts), 8)
            ]
        return parts[0].compute()


def audit_chunks(
    data: Any,
    y_true: str | None,
    y_pred: str,
    *,
    sensitive_features: str | Sequence[str],
    favorable_label: Any = None,
    pos_label: Any = None,
    sample_weight: str | None = None,
    legitimate_features: str | Sequence[str] = (),
    reference: Mapping[str, Any] | None = None,
    limit: float = 0.8,
    confidence: float = 0.95,
    correction: Correction = FairnessOptions.correction,
    unknown: Label | Sequence[Label] | Mapping[str, Any] | None = None,
    max_missing: float = FairnessOptions.max_missing,
    bands: Mapping[str, Sequence[float]] | None = None,
    intersections: bool | Sequence[Sequence[str]] = True,
    title: str = "Fairness audit",
    data_note: str = "",
    encoding: str = DEFAULT_ENCODING,
    separator: str | None = None,
    columns: Sequence[str] = (),
    decimal: str | None = None,
    progress: bool = False,
) -> Audit:
    """Audit predicted labels from their counts alone, in memory that does not grow with the rows.

    The result is that of `audit_predictions` with no scores and no features.

    Parameters
    ----------
    data : path, Dask DataFrame or iterable of DataFrames
        A path is a CSV, TSV or Parquet file, or a folder of Parquet files.
    y_true, y_pred, sensitive_features, sample_weight, legitimate_features : column names
    encoding, decimal : str
        For a text file.
    separator : str, optional
        One character, "tab" or "space". A comma, semicolon, tab or bar is found without it.
    columns : list of str
        Every column's name, in order, for a file that has no header row.

    The other parameters are those of `audit`.

    Examples
    --------
    >>> chunk = pd.DataFrame({"group": list("aabb"), "decision": [1, 1, 1, 0]})
    >>> result = audit_chunks([chunk] * 50, None, "decision", sensitive_features="group")
    >>> result.fairness.counts["n"].tolist()
    [100, 100]
    """
    options = FairnessOptions(
        limit, confidence, {} if reference is None else reference, correction, unknown, max_missing
    )
    sensitive, alike = (
        [n] if isinstance(n, str) else list(n) for n in (sensitive_features, legitimate_features)
    )
    labelled, grouping = [*filter(None, [y_true]), y_pred], [*sensitive, *alike]
    if not all(isinstance(name, str) for name in (*labelled, *grouping, sample_weight or "")):
        raise InputTypeError("audit_chunks takes the names of columns, not their values.")
    if isinstance(columns, str):
        raise InputTypeError(f"columns must be a list of names, but got {columns!r}.")
    check_choice("decimal", decimal, (None, ".", ","))
    edges = checked_bands(bands, grouping)
    unknowns = {name: options.unknowns.of(name) for name in sensitive}
    counter, notes = (
        _Counter(list(dict.fromkeys([*labelled, *grouping])), sample_weight, edges, unknowns),
        list[Note](),
    )
    with workers(progress=progress) as pool:
        if isinstance(data, str | os.PathLike):
            file = DataFile(data, encoding, separator, list(columns))
            tables = pool.ticking("Counting", file.chunks(counter.columns))
            counted, read = _of_file(counter, tables, decimal)
            values = {n: read.groups(n, (), unknowns.get(n, ()), cut=n in edges) for n in grouping}
            labels = read.labels(labelled, (), [favorable_label, pos_label])
            seen = [label for column in labels for label in column.unique()[:1_000]]
            favorable_label, pos_label = matching(favorable_label, seen), matching(pos_label, seen)
            named = {
                n: matching(g, values[n].unique() if n in values else [g])
                for n, g in options.reference.items()
            }
            table = pd.DataFrame(values | dict(zip(labelled, labels, strict=True)))
            notes, options = read.notes, replace(options, reference=named)
        else:
            chunks = [data] if isinstance(data, pd.DataFrame) else data
            lazy = hasattr(data, "to_delayed")
            counted = (
                counter.of_dask(data)
                if lazy
                else counter.of_chunks(pool.ticking("Counting", chunks))
            )
            table = counted.keys.infer_objects()
    for name in grouping:
        distinct = table[name].dropna().unique()
        if len({str(plain_label(value)) for value in distinct}) < len(distinct):
            raise InputError(
                f"The column {name!r} holds the same value as a number in some chunks and as text in "
                "others. Read it with dtype=str."
            )
        known = unknowns[name].removed_from_quantity(table[name])[0] if name in unknowns else None
        refuse_quartiles(name, table[name] if known is None else known, edges.get(name))
    rows = Rows(table, "data", table)
    plan = FairnessPlan.of(
        rows,
        options,
        table[sensitive],
        table[alike] if alike else None,
        edges,
        intersections,
        None,
        counted.totals[0],
    )
    stored = Stored(
        table[y_true] if y_true else None, table[y_pred], None, pos_label, favorable_label
    )
    outcomes = stored.decisions(table[y_pred])
    if not counted.totals[1].any():
        raise InputError(f"{parameter('sample_weight')} must not be zero in every row.")
    outcomes = replace(
        outcomes, merged=counted.totals, weight=counted.totals[1] if sample_weight else None
    )
    fairness, findings = plan.run(outcomes, None, None, 0)
    settings = plan.settings | {"favorable_label": favorable_label, "pos_label": pos_label}
    hashed = [counted.fingerprint]
    facts = provenance(title, data_note, hashed, lambda: hashed, fairness.n_rows, settings)
    record = AuditRecord(
        provenance=facts, findings=worst_first(findings), fairness=fairness, explanations=None
    )
    return with_notes(Audit(record), notes)


def _of_file(
    counter: _Counter, tables: Iterable[Table], decimal: str | None
) -> tuple[Combinations, Columns]:
    """Texts are counted as they are, and their spellings merged only once they are few."""
    last: list[Table] = []

    def numbers(read: Columns, name: str) -> pd.Series:
        if name in counter.unknown:
            return read.groups(name, (), counter.unknown[name], cut=True)
        return read.numbers(name, allow_missing=name != counter.weight)

    def chunks() -> Iterable[pd.DataFrame]:
        for table in tables:
            last[:] = [table]
            if len(table.frame):
                read = Columns(table, decimal)
                numeric = [*counter.bands, *filter(None, [counter.weight])]
                yield table.frame.assign(**{name: numbers(read, name) for name in numeric})

    counted = counter.of_chunks(chunks())
    keys = replace(last[0], frame=counted.keys.infer_objects())
    return counted, Columns(keys, decimal, counted.totals[0])
