"""How well one column gives an attribute away."""

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.core.groups import Groups
from trustmo.core.labels import Label
from trustmo.fairness.features.people import People
from trustmo.results.record import Estimate
from trustmo.stats.auc import auc_of_ties
from trustmo.stats.intervals import intervals_of
from trustmo.stats.samples import Rates
from trustmo.stats.tallies import tally

_MOST_LEVELS = 2_000
_MOST_BINS = 50
_MOST_GROUPS = 20


def binned(people: People, column: int) -> Ints:
    """Numbers in bins of about 30 rows or more; of categories, the commonest and the rest."""
    codes, values = people.codes[:, column], people.amounts(column)
    n_bins = int(np.clip(len(people) // 60, 2, _MOST_BINS))
    if values is not None and codes.max() >= max(n_bins, 20):
        edges = np.nanquantile(values, np.arange(1, n_bins) / n_bins)
        return np.where(np.isnan(values), n_bins, np.searchsorted(edges, values))
    rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return np.minimum(rank, _MOST_LEVELS)[codes]


def proxy_strength(
    people: People, bins: Ints, groups: Groups, alpha: float
) -> tuple[Estimate, Label | None]:
    """The AUC for the group that the column best picks out, and that group.

    One half of the rows gives each value's odds and the choice of group; the other scores them.
    """
    shape = (2, groups.slots, int(bins.max()) + 1)
    halves = np.arange(len(people)) % 2
    totals = tally((halves, groups.codes, bins), shape, people.weight)[:, :, :-1]
    largest = np.argsort(-totals[1, 0].sum(axis=1), kind="stable")[:_MOST_GROUPS]
    # Judged by the interval's low end, since a small group is fitted perfectly by any column.
    merit = [_auc(totals, group, 0).interval(1e-6)[0][0] for group in largest]
    group = int(largest[np.argmax(np.round(np.nan_to_num(merit), 9))])
    strength = Estimate(**intervals_of(_auc(totals, group, 1), alpha).at(0))
    if not strength.defined:
        return Estimate(note="too few rows in other groups"), None
    return strength, groups.labels[group]


def _auc(totals: Floats, group: int, half: int) -> Rates:
    rows, mass = totals[0, 0].sum(axis=0), totals[1, 0].sum(axis=0)
    prior = totals[1, 0, group].sum() / (mass.sum() or 1)
    # A value is drawn towards the overall share as if by two more rows.
    odds = (rows * totals[1, 0, group] / np.where(mass > 0, mass, 1) + 2 * prior) / (rows + 2)
    level = np.unique(odds.round(12), return_inverse=True)[1]
    inside = totals[1:, half, group]
    outside = np.delete(totals[1:, half], group, axis=1).sum(axis=1)
    auc, size = auc_of_ties(
        *(np.bincount(level, side[k]).astype(float) for k in (0, 1) for side in (inside, outside))
    )
    return Rates(np.array([auc]), np.array([size]), np.zeros(1, dtype=int))
