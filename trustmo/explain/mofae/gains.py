"""The encoding of one row's solutions: a gain for each feature."""

from collections.abc import Sequence

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.explain.quality import unit

# A third of each gene's range means exactly 0.
LOWEST_GAIN = -0.5

# Seeds keep the k largest features, for this many values of k.
_MOST_LENGTHS = 12
# Powers of a feature's relative size, as its gain: 0 leaves the attribution as it is.
_SHARPENINGS = (0, 0.15, 0.4, 1)


class Gains:
    """g(z) = max(θ, 0) ⊙ a(z), where a is the least-squares attribution.

    With `rivals`, each `[neighbour, feature]`, further genes mix their unit-length vectors into a.
    """

    def __init__(self, fitted: Floats, rivals: Sequence[Floats] = ()) -> None:
        self.fitted = fitted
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


def _lengths(n_features: int, most: int) -> list[int]:
    """From all the features down to one, closer together at the short end."""
    spaced = np.geomspace(max(n_features, 1), 1, most).round().astype(int)
    return list(dict.fromkeys(spaced.tolist()))
