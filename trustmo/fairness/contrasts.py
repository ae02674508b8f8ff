"""Differences and ratios of two estimates, with intervals recovered from each one's own.

With Wilson intervals these are Newcombe's hybrid score interval for a difference and Donner and
Zou's for a ratio. They have closed forms, so every pair of groups can be had at once.
"""

from typing import NamedTuple

import numpy as np

from trustmo.core.arrays import Floats, divide
from trustmo.fairness.samples import Sample


class Bounded(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


def bounded(sample: Sample, alpha: float) -> Bounded:
    return Bounded(sample.value, *sample.interval(alpha))


def difference(a: Bounded, b: Bounded) -> Bounded:
    value = a.value - b.value
    return Bounded(
        value,
        value - np.hypot(a.value - a.low, b.high - b.value),
        value + np.hypot(a.high - a.value, b.value - b.low),
    )


def ratio(a: Bounded, b: Bounded) -> Bounded:
    """Undefined for 0/0 and for negative values; infinite where only `b` is 0."""
    value = np.where((a.value >= 0) & (b.value >= 0), divide(a.value, b.value), np.nan)
    undefined = np.where(np.isnan(value), np.nan, 0)
    return Bounded(value, _lowest(a, b) + undefined, divide(1, _lowest(b, a)) + undefined)


def _lowest(a: Bounded, b: Bounded) -> Floats:
    # The root of Donner and Zou's quadratic, in the form that has no pole.
    product = a.value * b.value
    constant = np.maximum(a.low, 0) * (2 * a.value - a.low)
    root = np.sqrt(np.maximum(product**2 - constant * b.high * (2 * b.value - b.high), 0))
    return np.where(constant == 0, 0.0, divide(constant, product + root))
