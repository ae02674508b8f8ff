"""What one leaf gives to each feature, for a row and a background row that reach it together.

They reach it if `a` features keep the row's values and `b` others take the background row's. Each
table is `[kind, a, b]` for a leaf of value 1. The kinds are the features that must be kept, those
that must be removed, and a further amount for every feature that the model uses.
"""

import numpy as np
from scipy.special import beta, comb

from trustmo.core.arrays import Floats
from trustmo.explain.subsets import is_exact


def shapley_weights(longest: int) -> Floats:
    a, b = np.indices((longest + 1, longest + 1))
    kept = np.where(a > 0, beta(np.maximum(a, 1), b + 1), 0)
    return np.array([kept, -kept.T, np.zeros_like(kept)])


def least_squares_weights(longest: int, n_features: int) -> Floats:
    """The regression of the drop on which features are removed, over the subsets of `subsets`."""
    a, b = np.indices((longest + 1, longest + 1))
    if is_exact(n_features):
        half = 2.0 ** (1 - a - b)
        return np.array([half, -half, np.zeros_like(half)])
    d, sizes = n_features, np.arange(1, n_features // 2 + 1)[:, None, None]

    def reached(removed: np.ndarray) -> Floats:
        return np.mean(comb(d - a - removed, sizes - removed) / comb(d, sizes), axis=0)

    one, both = sizes.mean() / d, (sizes * (sizes - 1)).mean() / (d * (d - 1))
    # Each kind's covariance with the drop. That of the removals is own × I + shared.
    chance = reached(b)
    kept, removed, other = one * chance, (one - 1) * chance, one * chance - reached(b + 1)
    own, shared = one - both, both - one**2
    total = a * kept + b * removed + (d - a - b) * other
    return (
        np.array([kept - other, removed - other, other - shared * total / (own + d * shared)]) / own
    )
