"""Whether like people get like decisions."""

from collections.abc import Iterator

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.core.groups import Groups
from trustmo.core.model import Model
from trustmo.core.text import listing, percent
from trustmo.fairness.contrasts import bounded
from trustmo.fairness.counts import share_of
from trustmo.fairness.features.people import People
from trustmo.fairness.means import Means
from trustmo.fairness.samples import Sample
from trustmo.results.evidence import Check, Similarity

NEIGHBOURS = 5

_MOST_QUERIES, _MOST_CANDIDATES, _MOST_COMPARISONS = 2_000, 10_000, 300_000_000
_QUERIES_AT_ONCE = 25
_MOST_FLIPPED_CELLS, _MOST_FLIPPED_ROWS = 5_000_000, 20_000


def consistency(people: People, alpha: float) -> Iterator[Similarity]:
    """The share of a row's five nearest rows, attributes aside, that get the same decision."""
    aside = {j for columns in people.standing_for.values() for j in columns}
    columns = [j for j in range(len(people.names)) if j not in aside]
    if not columns or len(people) <= NEIGHBOURS:
        yield Similarity(metric="consistency", note="too few rows, or no other columns")
        return
    pool = min(len(people), _MOST_CANDIDATES)
    count = min(pool, _MOST_QUERIES, _MOST_COMPARISONS // (pool * len(columns)))
    agreement = (
        people.decision[_neighbours(people, columns, pool, count)] == people.decision[:count, None]
    )

    def mean(codes: Ints, slots: int) -> Means:
        return Means.of(agreement.mean(axis=1), codes[:count], slots, people.weight[:count], (0, 1))

    yield from _records("consistency", mean(np.zeros(count, dtype=int), 1), None, alpha)
    for groups in people.attributes:
        yield from _records("consistency", mean(groups.codes, groups.slots), groups, alpha)


def _neighbours(people: People, columns: list[int], pool: int, count: int) -> Ints:
    """Euclidean over standardised numbers, with 1 for a differing category or a gap."""
    parts: list[tuple[Floats | None, Ints]] = []
    for j in columns:
        values = people.amounts(j)
        if values is not None and np.isfinite(values[:pool]).any():
            values = values[:pool] - np.nanmean(values[:pool])
            values = (values / (np.nanstd(values) or 1)).astype(np.float32)
            parts.append((values, np.isnan(values)))
        else:
            parts.append((None, people.codes[:pool, j].copy()))
    found = []
    for start in range(0, count, _QUERIES_AT_ONCE):
        rows = np.arange(start, min(start + _QUERIES_AT_ONCE, count))
        squares = np.zeros((len(rows), pool), dtype=np.float32)
        for values, kinds in parts:
            if values is None or kinds.any():
                squares += kinds[rows, None] != kinds
            if values is not None:
                squares += np.fmax((values[rows, None] - values) ** 2, 0)
        squares[np.arange(len(rows)), rows] = np.inf
        found.append(np.argpartition(squares, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS].copy())
    return np.vstack(found)


def flips(
    people: People, model: Model, groups: Groups, alpha: float
) -> tuple[list[Similarity], list[Check]]:
    """Gives each row every other group's value of the attribute, and counts changed decisions."""
    columns = people.standing_for[groups.name]

    def check(criterion: str, status: str, note: str) -> Check:
        return Check(criterion=criterion, attribute=groups.name, status=status, note=note)

    if not columns:
        note = "no input is this attribute"
        nothing = Similarity(metric="flip_rate", attribute=groups.name, note=note)
        return [nothing], [check("unawareness", "pass", note), check("no_flips", "undefined", note)]
    aware = check(
        "unawareness", "fail", f"the model takes {listing(people.names[j] for j in columns)}"
    )
    present = np.unique(groups.codes[groups.codes < len(groups.labels)]).tolist()
    if len(present) < 2:
        return [], [aware, check("no_flips", "undefined", "no other group to change to")]
    count = min(
        _MOST_FLIPPED_ROWS, max(500, _MOST_FLIPPED_CELLS // (len(present) * len(people.names)))
    )
    codes, own, weight = people.codes[:count], groups.codes[:count], people.weight[:count]
    flipped = np.zeros(len(codes), dtype=bool)
    for group in present:
        if len(rows := np.flatnonzero(own != group)):
            changed = codes[rows]
            changed[:, columns] = people.codes[_typical(people, groups, group, columns[0]), columns]
            flipped[rows] |= _decided(people, model, changed) != people.decision[rows]
    everyone = share_of(flipped, np.zeros(len(own), dtype=int), 1, weight)
    (overall,) = _records("flip_rate", everyone, None, alpha)
    note = f"{percent(overall.value)} of {len(own):,} decisions change"
    by_group = _records("flip_rate", share_of(flipped, own, groups.slots, weight), groups, alpha)
    return (
        [overall.model_copy(update={"attribute": groups.name}), *by_group],
        [aware, check("no_flips", "fail" if flipped.any() else "pass", note)],
    )


def _typical(people: People, groups: Groups, group: int, column: int) -> int:
    """A row of the group; for a band, the one with its median value."""
    rows, values = np.flatnonzero(groups.codes == group), people.amounts(column)
    return int(rows[0] if values is None else rows[np.argsort(values[rows])[len(rows) // 2]])


def _decided(people: People, model: Model, codes: Ints) -> np.ndarray:
    table = people.book.decode(codes)
    if people.median is None:
        return model.decisions(table)
    # A model's last digits can differ from batch to batch, which must not move the median row.
    return model.outputs(table)[:, 0] > people.median + 1e-12 * abs(people.median)


def _records(metric: str, sample: Sample, groups: Groups | None, alpha: float) -> list[Similarity]:
    value, low, high = bounded(sample, alpha)
    return [
        Similarity(
            metric=metric,
            attribute=groups and groups.name,
            group=label,
            n=sample.n[i],
            value=value[i],
            low=low[i],
            high=high[i],
            note="" if sample.n[i] else "no rows in the sample",
        )
        for i, label in enumerate(groups.labels if groups else [None])
    ]
