"""Impact ratios as New York City's rule defines them: each rate over the highest."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from trustmo.core.labels import Label
from trustmo.results.record import NAN, Number, Record

if TYPE_CHECKING:
    from trustmo.results.fairness import FairnessResult, GroupMeasure

SMALL_SHARE = 0.02


class Impact(Record):
    """`small` marks a category under 2% of the data, which an auditor may leave out of the ratios."""

    attribute: str
    metric: str
    label: Label | None
    group: Label
    n: int
    rate: Number
    ratio: Number
    small: bool


def impacts(fairness: "FairnessResult", omit_small: bool = False) -> Iterator[Impact]:
    unknown = {(count.attribute, count.group) for count in fairness.group_counts if count.unknown}
    tables = defaultdict(list)
    for row in fairness.group_measures:
        if (
            row.metric in ("selection_rate", "scoring_rate")
            and (row.attribute, row.group) not in unknown
            # The highest rate of a class that people do not want is no standard.
            and (fairness.favorable_label is None or row.label in (None, fairness.favorable_label))
        ):
            tables[row.attribute, row.metric, row.label].append(row)
    for rows in tables.values():
        yield from _table(rows, SMALL_SHARE * fairness.n_rows, omit_small)


def _table(rows: Sequence["GroupMeasure"], fewest: float, omit_small: bool) -> Iterator[Impact]:
    counted = [row.defined and not (omit_small and row.n < fewest) for row in rows]
    highest = max(
        (row.value for row, used in zip(rows, counted, strict=True) if used), default=math.nan
    )
    for row, used in zip(rows, counted, strict=True):
        yield Impact(
            attribute=row.attribute,
            metric=row.metric,
            label=row.label,
            group=row.group,
            n=row.n,
            rate=row.value,
            ratio=row.value / highest if used and highest > 0 else NAN,
            small=row.n < fewest,
        )
