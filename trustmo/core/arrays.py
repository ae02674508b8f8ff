"""Array types, and arithmetic in which undefined stays undefined."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]


def divide(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Divide without warnings: 0/0 is NaN and x/0 is infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(numerator, denominator)


def defined_mean(values: Floats, axis: int = 0) -> Floats:
    """The mean of the values that are not NaN, or NaN where there are none."""
    return divide(np.nansum(values, axis=axis), np.sum(~np.isnan(values), axis=axis))
