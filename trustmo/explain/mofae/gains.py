"""The encoding of one row's solutions: a gain for each feature."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.special import entr

from trustmo.core.arrays import Floats, Ints
from trustmo.explain.neighbourhoods import SEARCHED
from trustmo.explain.quality import unit

# A third of each gene's range means exactly 0.
LOWEST_GAIN = -0.5

# Seeds keep the k largest features, for this many values of k.
_MOST_LENGTHS = 12
# Powers of a feature's relative size, as its gain: 0 leaves the attribution as it is.
_SHARPENINGS = (0, 0.15, 0.4, 1)
# The faithfulness that a seed will pay for a relative fall in sensitivity, or in effective features.
_PRICES = (0, 0.003, 0.01, 0.03, 0.1, 0.3)
# A rival's share in the seeds that mix it with the least-squares attribution.
_RIVAL_SHARES = (1 / 3, 2 / 3)
_TINY = 1e-12


class Gains:
    """g(z) = max(θ, 0) ⊙ a(z), where a is the least-squares attribution.

    With `rivals`, each `[neighbour, feature]`, further genes mix their unit-length vectors into a.
    `distances` are those to the search's neighbours.
    """

    def __init__(self, fitted: Floats, distances: Floats, rivals: Sequence[Floats] = ()) -> None:
        self.fitted, self.distances = fitted, distances
        own = fitted[0]
        self.live = np.flatnonzero(own.any(axis=0))
        # A rival's noise must not give credit to a column that the model does not use here.
        self.sources = unit(np.array([own, *rivals]) * (own != 0))
        self.n_weights = len(self.sources) if len(rivals) else 0

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        n_genes = len(self.live) + self.n_weights
        return np.full(n_genes, LOWEST_GAIN), np.ones(n_genes)

    def attributions(self, genes: Floats, indices: Ints) -> Floats:
        active = np.maximum(genes, 0)
        gains = np.zeros((len(genes), self.fitted.shape[-1]))
        gains[:, self.live] = active[:, : len(self.live)]
        sources = self.sources[:, indices]
        mixed = (
            np.tensordot(active[:, -self.n_weights :], sources, 1) if self.n_weights else sources
        )
        return (gains[:, None] * mixed)[:, None]

    def seeds(self) -> Floats:
        return np.vstack([self._shortened(), self._traded()])

    def _shortened(self) -> Floats:
        """The top-k and sharpened forms of the least-squares attribution, and top-k of rivals."""
        seeds = []
        for k, source in enumerate(self.sources):
            sizes = np.abs(source[0, self.live])
            rank = np.argsort(np.argsort(-sizes, kind="stable"))
            relative = sizes / (sizes.max(initial=0) or 1)
            weights = np.where(np.arange(self.n_weights) == k, 1, LOWEST_GAIN / 2)
            for length in _lengths(len(self.live), 4 if k else _MOST_LENGTHS):
                for power in _SHARPENINGS[: 1 if k else None]:
                    gains = np.where(rank < length, relative**power, LOWEST_GAIN / 2)
                    seeds.append(np.concatenate([gains, weights]))
        return np.array(seeds)

    def _traded(self) -> Floats:
        """Newton steps from the start, and from its mixes with each rival, at several prices.

        Near the start, changing a gain costs faithfulness with the square of the change, but moves
        the other two measures in proportion. So a short step can gain on both almost for free.
        """
        first, *others = np.eye(len(self.sources))
        weights = np.array(
            [first, *(first + s * (o - first) for o in others for s in _RIVAL_SHARES)]
        )
        vectors = unit(np.tensordot(weights, self.sources[:, SEARCHED], 1))[..., self.live]
        own = vectors[:, 0]
        slopes = np.array([_sensitivity_slopes(vectors, self.distances), _complexity_slopes(own)])
        prices = np.array(list(product(_PRICES, repeat=2)))
        steps = np.tensordot(prices, slopes, 1) / np.maximum(own**2, _TINY)
        gains = np.clip(1 - steps, 0, 2)
        gains /= gains.max(axis=-1, keepdims=True, initial=_TINY)
        weights = np.broadcast_to(weights[:, : self.n_weights], (*gains.shape[:2], self.n_weights))
        return np.vstack(list(np.concatenate([gains, weights], axis=-1)))


def _sensitivity_slopes(vectors: Floats, distances: Floats) -> Floats:
    """The slope of the sensitivity's logarithm in each gain, for unit-length vectors."""
    own, others = vectors[:, :1], vectors[:, 1:]
    cosines = (own * others).sum(axis=-1, keepdims=True)
    moved = np.sqrt(np.maximum(2 - 2 * cosines, _TINY))
    slopes = (cosines * (own**2 + others**2) - 2 * own * others) / moved
    total = (moved / distances[:, None]).sum(axis=1)
    return (slopes / distances[:, None]).sum(axis=1) / np.maximum(total, _TINY)


def _complexity_slopes(own: Floats) -> Floats:
    shares = np.abs(own) / np.maximum(np.abs(own).sum(axis=-1, keepdims=True), _TINY)
    return entr(shares) - shares * entr(shares).sum(axis=-1, keepdims=True)


def _lengths(n_features: int, most: int) -> list[int]:
    """From all the features down to one, closer together at the short end."""
    spaced = np.geomspace(max(n_features, 1), 1, most).round().astype(int)
    return list(dict.fromkeys(spaced.tolist()))
