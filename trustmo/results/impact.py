"""Impact ratios as New York City's rule defines them: each rate over the highest."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from trustmo.core.labels import Label
from trustmo.results.groups import GroupMeasure
from trustmo.results.record import NAN, Number, Record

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


def impacts(rates: Iterable[GroupMeasure], n_rows: int, omit_small: bool) -> Iterator[Impact]:
    tables = defaultdict(list)
    for row in rates:
        tables[row.attribute, row.metric, row.label].append(row)
    for rows in tables.values():
        yield from _table(rows, SMALL_SHARE * n_rows, omit_small)


def _table(rows: Sequence[GroupMeasure], fewest: float, omit_small: bool) -> Iterator[Impact]:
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
