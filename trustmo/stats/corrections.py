"""Corrections for testing many things at once."""

import numpy as np

from trustmo.core.arrays import Floats


def holm(p_values: Floats, family: int) -> Floats:
    """Holm's adjustment within a family whose untested members count as p = 1."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * (family - np.arange(len(order))))
    return np.minimum(adjusted, 1)
