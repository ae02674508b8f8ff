"""Weighted quantiles."""

import numpy as np

from trustmo.core.arrays import Bools, Floats


def quantiles(values: Floats, shares: Floats | float, weight: Floats | None) -> Floats:
    return np.asarray(np.quantile(values, shares, weights=weight, method="inverted_cdf"))


def above_median(values: Floats, weight: Floats | None) -> Bools:
    """Strictly above, so rows that tie with the median do not count."""
    return values > quantiles(values, 0.5, weight)
