"""The encoding of one recipe for all rows."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.explain.mofae.engine import Solutions
from trustmo.explain.mofae.gains import LOWEST_GAIN
from trustmo.explain.quality import unit
from trustmo.optimize.selection import best_on

KEPT_FAITHFULNESS = 0.99
# Recipes within this many nats are equally simple, to a reader and within sampling noise.
_EQUALLY_SIMPLE = 0.01

# After a gain for each feature: the threshold, the share of it taken off what passes, the power.
_LOWER, _UPPER = (0, 0, 0.6), (1, 1, 3)
_THRESHOLDS = (*np.arange(0.03, 0.16, 0.005), 0.17, 0.2, 0.25, 0.3, 0.4, 0.6)
_SHAPES = ((0.6, 1), (1, 0.85), (0.8, 0.92), (0.3, 1.1))
_SEEDS = [(0, 0, 1), (1, 0, 1), *((t, *shape) for t, shape in product(_THRESHOLDS, _SHAPES))]


def shaped(fitted: Floats, genes: Floats) -> Floats:
    """Apply recipes to least-squares attributions; the two arrays are broadcast together.

    The threshold is a share of the vector's length, and the largest feature always passes it.
    """
    threshold, softness, power = (genes[..., [k]] for k in (-3, -2, -1))
    sizes = unit(np.abs(fitted) * np.maximum(genes[..., :-3], 0))
    threshold = np.minimum(threshold, 0.999 * sizes.max(axis=-1, keepdims=True))
    kept = np.zeros_like(sizes)
    np.power(sizes - softness * threshold, power, out=kept, where=sizes > threshold)
    return np.copysign(kept, fitted)


@dataclass(frozen=True)
class Recipes:
    fitted: Floats

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        ones = np.ones(self.fitted.shape[-1])
        return np.append(LOWEST_GAIN * ones, _LOWER), np.append(ones, _UPPER)

    def seeds(self) -> Floats:
        return np.hstack([np.ones((len(_SEEDS), self.fitted.shape[-1])), _SEEDS])

    def attributions(self, genes: Floats, places: Ints) -> Floats:
        return shaped(self.fitted[:, places], genes[:, None, None])


def default_recipe(solutions: Solutions) -> int:
    """The simplest that keeps 99% of the best faithfulness, judged on the search's probes.

    Of those that are equally simple, the steadiest.
    """
    points = np.nan_to_num(solutions.searched)
    faithful = np.flatnonzero(points[:, 0] <= KEPT_FAITHFULNESS * points[:, 0].min())
    if not len(faithful):
        return 0
    simplest = faithful[points[faithful, 2] <= points[faithful, 2].min() + _EQUALLY_SIMPLE]
    return int(simplest[best_on(points[simplest], 1)])
