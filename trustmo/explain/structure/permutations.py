"""Shapley values from mixed rows: by every coalition if that is affordable, else by sampling."""

from dataclasses import dataclass

import numpy as np
from scipy.special import comb

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.core.seeds import stream
from trustmo.explain.masker import Masker
from trustmo.explain.subsets import every_subset

# The mixed rows that one explained row may cost, and the bounds on its pairs of permutations.
_MOST_ENUMERATED, _MOST_SAMPLED = 2**15, 2**14
_FEWEST_PAIRS, _MOST_PAIRS = 128, 512
_NUMBERS_AT_ONCE = 1_000_000


def _n_pairs(n_features: int) -> int:
    return int(np.clip(_MOST_SAMPLED // (2 * n_features), _FEWEST_PAIRS, _MOST_PAIRS))


def count_donors(n_features: int, n_background: int) -> int:
    """How many background rows can take part."""
    return min(n_background, max(_n_pairs(n_features), _MOST_ENUMERATED >> n_features))


def shapley_values(masker: Masker, n_features: int, seed: int, pairs: int | None = None) -> Floats:
    """They add up to the row's output less the donors' mean. All rows get the same coalitions."""
    if pairs is None and masker.n_donors << n_features <= _MOST_ENUMERATED:
        plan: _Coalitions | _Permutations = _Coalitions.of(n_features)
    else:
        plan = _Permutations.of(n_features, masker.n_donors, seed, pairs)
    step = max(1, _NUMBERS_AT_ONCE // (masker.n_donors * plan.masks.shape[-2]))
    rows = np.arange(len(masker.outputs))
    found = []
    for some in np.split(rows, rows[step::step]):
        by_donor = plan.by_donor(masker, some)
        found.append((by_donor * masker.differs(some)).mean(axis=1))
    return np.vstack(found)


@dataclass(frozen=True)
class _Coalitions:
    masks: Bools
    weights: Floats

    @classmethod
    def of(cls, n_features: int) -> "_Coalitions":
        masks = every_subset(n_features)
        others = masks.sum(axis=1, keepdims=True) - masks
        return cls(masks, np.where(masks, 1, -1) / (n_features * comb(n_features - 1, others)))

    def by_donor(self, masker: Masker, rows: Ints) -> Floats:
        return masker.drops(rows, self.masks) @ self.weights


@dataclass(frozen=True)
class _Permutations:
    """Each donor has its own orders of removal, each followed by its reverse.

    Such a pair is exact for a model whose features interact at most two at a time.
    `turns[donor, order, feature]` says when a feature is removed.
    """

    turns: Ints
    masks: Bools

    @classmethod
    def of(cls, n_features: int, n_donors: int, seed: int, pairs: int | None) -> "_Permutations":
        steps, pairs = np.arange(n_features), pairs or -(-_n_pairs(n_features) // n_donors)
        forward = stream(seed, "permutations").permuted(
            np.tile(steps, (n_donors, pairs, 1)), axis=2
        )
        turns = np.concatenate([forward, n_features - 1 - forward], axis=1)
        masks = turns[:, :, None] <= steps[:, None]
        return cls(turns, masks.reshape(n_donors, -1, n_features))

    def by_donor(self, masker: Masker, rows: Ints) -> Floats:
        drops = masker.drops(rows, self.masks, np.arange(masker.n_donors))
        steps = np.diff(drops.reshape(len(rows), *self.turns.shape), prepend=0.0)
        return np.take_along_axis(steps, self.turns[None], axis=-1).mean(axis=2)
