"""The sets of features that are removed to probe a model, as rows of True and False."""

import numpy as np

from trustmo.core.arrays import Bools, Floats

# Eight features have 256 subsets, so up to there trying all costs no more than sampling.
EXACT_UP_TO = 8
_FEWEST_PROBES = 256


def is_exact(n_features: int) -> bool:
    return n_features <= EXACT_UP_TO


def every_subset(n_features: int) -> Bools:
    return (np.arange(2**n_features)[:, None] >> np.arange(n_features)) % 2 == 1


def draw_subsets(n_features: int, count: int, rng: np.random.Generator, smallest: int = 1) -> Bools:
    """Sizes are spread evenly up to half the features.

    At one fixed size, adding a constant to an attribution would not change its faithfulness.
    """
    sizes = np.resize(rng.permutation(np.arange(smallest, n_features // 2 + 1)), count)
    return rng.permuted(np.arange(n_features) < sizes[:, None], axis=1)


def probe_subsets(n_features: int, rng: np.random.Generator) -> Bools:
    """The subsets on which faithfulness is measured."""
    if is_exact(n_features):
        return every_subset(n_features)
    return draw_subsets(n_features, count_probes(n_features), rng)


def count_probes(n_features: int) -> int:
    return 2**n_features if is_exact(n_features) else max(_FEWEST_PROBES, 3 * n_features)


def subset_covariance(n_features: int) -> Floats:
    """The covariance of two features' being removed, over all the subsets that may be drawn."""
    if is_exact(n_features):
        return np.eye(n_features) / 4
    sizes = np.arange(1, n_features // 2 + 1)
    one = sizes.mean() / n_features
    both = (sizes * (sizes - 1)).mean() / (n_features * (n_features - 1))
    return np.eye(n_features) * (one - both) + both - one**2
