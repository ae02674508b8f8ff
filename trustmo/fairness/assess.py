"""From decisions and groups to the fairness result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from trustmo.core.errors import InputTypeError
from trustmo.core.groups import CROSS, Groups
from trustmo.core.labels import plain_label
from trustmo.core.outcomes import Decisions
from trustmo.core.validation import check_choice, check_fraction
from trustmo.fairness.counts import Counts
from trustmo.fairness.disparities import Standard
from trustmo.fairness.series import counted_series
from trustmo.fairness.tables import AttributeTables, overall_measures
from trustmo.results.fairness import Attribute, FairnessResult, GroupCount

_CELL_COLUMNS = {
    "tp": "true_positives",
    "fp": "false_positives",
    "fn": "false_negatives",
    "tn": "true_negatives",
}


@dataclass(frozen=True)
class FairnessOptions:
    limit: float = 0.8
    confidence: float = 0.95
    reference: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_fraction("limit", self.limit)
        check_fraction("confidence", self.confidence)
        if not isinstance(self.reference, Mapping):
            raise InputTypeError(
                "reference must map attributes to groups, such as {'sex': 'Male'}, "
                f"but got {self.reference!r}."
            )

    @property
    def alpha(self) -> float:
        return 1 - self.confidence

    def references(self, attributes: Sequence[Groups]) -> dict[str, int]:
        """The position of each named reference; an intersection follows its parts."""
        named = {str(name): plain_label(group) for name, group in self.reference.items()}
        for name in named:
            check_choice("attribute in reference", name, [groups.name for groups in attributes])
        positions = {}
        for groups in attributes:
            if groups.name not in named and all(part in named for part in groups.parts):
                named[groups.name] = CROSS.join(str(named[part]) for part in groups.parts)
            if groups.name in named:
                check_choice(f"reference group of {groups.name}", named[groups.name], groups.labels)
                positions[groups.name] = groups.labels.index(named[groups.name])
                # In the group's own spelling, so that 1 for True also finds the intersections.
                named[groups.name] = groups.labels[positions[groups.name]]
        return positions


def assess(
    decisions: Decisions, attributes: Sequence[Groups], options: FairnessOptions
) -> FairnessResult:
    classes, alpha = decisions.classes, options.alpha
    n_rows = len(decisions.predicted)
    standard = Standard(options.limit, alpha, n_rows)
    references = options.references(attributes)
    counts = [Counts.of(decisions, groups.codes, groups.slots) for groups in attributes]
    tables = [
        AttributeTables(
            groups,
            list(counted_series(tally, classes, alpha)),
            tally.rows,
            tally.labelled,
            len(classes.labels) > 2 or classes.positive == classes.favorable,
        )
        for groups, tally in zip(attributes, counts, strict=True)
    ]
    overall = list(counted_series(counts[0].pooled(), classes, alpha))
    return FairnessResult(
        classes=classes.labels,
        pos_label=None if classes.positive is None else classes.labels[classes.positive],
        favorable_label=None if classes.favorable is None else classes.labels[classes.favorable],
        labels_assumed=classes.assumed,
        limit=options.limit,
        confidence=options.confidence,
        n_rows=n_rows,
        n_labelled=decisions.labelled,
        weighted=decisions.weight is not None,
        attributes=tuple(Attribute(name=g.name, parts=g.parts, note=g.note) for g in attributes),
        group_counts=tuple(
            row
            for groups, tally in zip(attributes, counts, strict=True)
            for row in _group_counts(groups, tally, classes.positive)
        ),
        overall_measures=tuple(overall_measures(overall, n_rows, decisions.labelled)),
        group_measures=tuple(row for table in tables for row in table.measures()),
        comparisons=tuple(
            row
            for table in tables
            for row in table.comparisons(standard, references.get(table.groups.name))
        ),
        summaries=tuple(row for table in tables for row in table.summaries(alpha)),
    )


def _group_counts(groups: Groups, counts: Counts, positive: int | None) -> list[GroupCount]:
    matrix = {}
    if positive is not None and counts.labelled.any():
        cells = counts.cells(positive, positive)
        matrix = {column: cells.rows(cell).tolist() for cell, column in _CELL_COLUMNS.items()}
    rows = counts.rows.tolist()
    return [
        GroupCount(
            attribute=groups.name,
            group=label,
            n=rows[i],
            unknown=i == len(groups.labels),
            **{column: values[i] for column, values in matrix.items()},
        )
        for i, label in enumerate([*groups.labels, groups.unknown_label])
        if i < len(groups.labels) or rows[i]
    ]
