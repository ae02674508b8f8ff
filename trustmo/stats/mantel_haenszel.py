"""Mantel and Haenszel's test and weights, for two rates over many strata."""

import numpy as np
from scipy import special, stats

from trustmo.core.arrays import Floats, divide
from trustmo.stats.samples import Rates

# From this skewness on, the normal curve is too thin in the tail that an adjusted test reads.
_SKEWED = 0.1


def cochran_mantel_haenszel(p: Floats, n: Floats, q: Floats, m: Floats) -> tuple[Floats, Floats]:
    """P-values and Z statistics, from each group's rates and sizes and the reference's."""
    rows = n + m
    weight, common = (np.nan_to_num(divide(top, rows)) for top in (n * m, p * n + q * m))
    variance = weight * common * (1 - common) * divide(rows, np.maximum(rows - 1, 1e-9))
    excess, spread = (weight * (p - q)).sum(axis=1), np.sqrt(variance.sum(axis=1))
    corrected = np.nan_to_num(divide(np.maximum(np.abs(excess) - 0.5, 0), spread))
    tail = special.ndtr(-corrected)
    # The hypergeometric third cumulant. A small group with a rare outcome has a long tail.
    third = variance * (1 - 2 * common) * (m - n) / np.maximum(rows - 2, 1)
    skew = np.nan_to_num(divide(third.sum(axis=1), spread**3)) * np.sign(excess)
    if (skewed := skew > _SKEWED).any():
        longer = stats.pearson3.sf(corrected[skewed], skew[skewed])
        tail[skewed] = np.maximum(tail[skewed], longer)
    return np.minimum(2 * tail, 1), np.where(spread > 0, divide(excess, spread), 0)


def standardized_rate(value: Floats, size: Floats, weight: Floats) -> Rates:
    """A group's rate under the sets' shared weights, at Kish's size, which errs on the wide side."""
    total = weight.sum(axis=1)
    effective = total**2 / np.nan_to_num(divide(weight**2, size)).sum(axis=1)
    rate = np.clip((weight * value).sum(axis=1) / total, 0, 1)
    return Rates(rate, effective, effective.astype(np.int64))
