"""How much a model uses each column, and each column's part in the gap between two groups."""

import numpy as np
from scipy import special

from trustmo.core.arrays import Floats, Ints
from trustmo.core.groups import Groups
from trustmo.core.seeds import stream
from trustmo.fairness.features.people import People
from trustmo.models.cache import coded_outputs
from trustmo.models.model import Model

_MOST_ROWS, _FEWEST_ROWS = 4_000, 100
_MOST_CELLS = 20_000_000
_CELLS_AT_ONCE = 2_000_000


def column_use(people: People, model: Model, target: int | None) -> Floats:
    """The mean change in the score when a column takes another row's value."""
    codes, weight = people.codes[: _affordable(people)], people.weight[: _affordable(people)]
    before, found = coded_outputs(people.book, model, codes), []
    n_columns = codes.shape[1]
    step = max(1, _CELLS_AT_ONCE // codes.size)
    for start in range(0, n_columns, step):
        swapped = np.eye(min(step, n_columns - start), n_columns, start, dtype=bool)[:, None]
        mixed = np.where(swapped, np.roll(codes, 1, axis=0), codes).reshape(-1, n_columns)
        change = np.abs(
            coded_outputs(people.book, model, mixed).reshape(-1, *before.shape) - before
        )
        moved = change.max(axis=-1) if target is None else change[..., target]
        found.append(np.average(moved, axis=1, weights=weight))
    return _without_rounding(np.concatenate(found), np.abs(before).max())


def gap_shares(
    people: People, model: Model, target: int, groups: Groups, pair: tuple[int, int], alpha: float
) -> Floats | None:
    """Each column's Shapley share in the gap between two groups' mean scores, with its interval.

    A row of the second group becomes a row of the first, a column at a time in a random order.
    A last column holds the whole gap.
    """
    rng, count = stream(people.seed, "gap shares", groups.name), _affordable(people)
    members = [np.flatnonzero(groups.codes == group) for group in pair]
    if min(map(len, members)) < 2:
        return None
    own, other = (_drawn(rows, people.weight[rows], count, rng) for rows in members)
    n_columns = people.codes.shape[1]
    steps = np.empty((count, n_columns))
    batch = max(1, _CELLS_AT_ONCE // (n_columns * (n_columns + 1)))
    for start in range(0, count, batch):
        part = slice(start, start + batch)
        turn = rng.random(steps[part].shape).argsort(axis=1)
        changed = turn[:, None] < np.arange(n_columns + 1)[:, None]
        mixed = np.where(changed, people.codes[own[part], None], people.codes[other[part], None])
        path = coded_outputs(people.book, model, mixed.reshape(-1, n_columns))[:, target].reshape(
            len(turn), -1
        )
        steps[part] = _without_rounding(
            np.take_along_axis(np.diff(path), turn, axis=1), np.abs(path).max()
        )
    steps = np.column_stack([steps, steps.sum(axis=1)])
    mean = steps.mean(axis=0)
    # Pairs that share a row are not independent, so the variance is clustered both ways.
    first, second, each = (
        _clustered(steps - mean, rows) for rows in (own, other, np.arange(count))
    )
    error = np.sqrt(np.max([first + second - each, first, second], axis=0))
    reach = -special.stdtrit(min(count, *map(len, members)) - 1, alpha / 2) * error
    return np.array([mean, mean - reach, mean + reach])


def _affordable(people: People) -> int:
    return int(np.clip(_MOST_CELLS // people.codes.shape[1] ** 2, _FEWEST_ROWS, _MOST_ROWS))


def _drawn(rows: Ints, weight: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Each row as nearly as possible in proportion to its weight."""
    marks = (np.arange(count) + rng.random()) / count * weight.sum()
    return rng.permutation(
        rows[np.minimum(np.searchsorted(np.cumsum(weight), marks), len(rows) - 1)]
    )


def _clustered(residuals: Floats, clusters: Ints) -> Floats:
    distinct, cluster = np.unique(clusters, return_inverse=True)
    sums = np.zeros((len(distinct), residuals.shape[1]))
    np.add.at(sums, cluster, residuals)
    return (sums**2).sum(axis=0) / len(residuals) ** 2 * len(distinct) / max(len(distinct) - 1, 1)


def _without_rounding(changes: Floats, scale: float) -> Floats:
    return np.where(np.abs(changes) > 1e-13 * scale, changes, 0.0)
