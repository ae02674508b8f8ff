"""The encoding of one recipe for all rows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from trustmo.core.arrays import Floats, Ints, divide
from trustmo.explain.least_squares import in_output_units
from trustmo.explain.mofae.gains import LOWEST_GAIN
from trustmo.explain.neighbourhoods import SEARCHED
from trustmo.explain.quality import Probes, unit
from trustmo.optimize.selection import best_on

# The default recipe gives up at most 1% of the faithfulness to be simpler.
KEPT_FAITHFULNESS = 0.99
# It should keep that share on new rows too, so it must do so with one-sided 95% confidence.
_STANDARD_ERRORS = 1.645
# Recipes within this many nats are equally simple, to a reader and within sampling noise.
_EQUALLY_SIMPLE = 0.02

# The genes: the power of a feature's steadiness that is its gain, the threshold, the share of
# that which is taken off what passes it, and the power of the rest.
_LOWER, _UPPER = (0, 0, 0, 0.6), (1, 1, 1, 3)
_THRESHOLD = -3
# The seeds: a hard threshold, a soft one, and two between, each with no damping up to a mild one.
_SHAPES = ((0, 1), (0.5, 1), (1, 0.75), (1, 1))
_DAMPINGS = (0, 0.05, 0.1, 0.2)
# Bisection finds a threshold to within 1/4096.
_HALVINGS = 12


def apply_recipe(fitted: Floats, genes: Floats) -> Floats:
    """Apply recipes to least-squares attributions; the two arrays are broadcast together.

    The threshold is a share of the vector's length, and the largest feature always passes it.
    """
    threshold, softness, power = (genes[..., [k]] for k in (-3, -2, -1))
    sizes = unit(np.abs(fitted) * np.maximum(genes[..., :-3], 0))
    threshold = np.minimum(threshold, 0.999 * sizes.max(axis=-1, keepdims=True))
    kept = np.zeros_like(sizes)
    np.power(sizes - softness * threshold, power, out=kept, where=sizes > threshold)
    return np.copysign(kept, fitted)


def shortened(fitted: Floats, genes: Floats) -> Floats:
    """A recipe's attributions in the units of the model's output."""
    return in_output_units(apply_recipe(fitted, genes), fitted)


def cautious_recipe(n_features: int) -> Floats:
    """One that needs no rows: all that it can drop leaves a cosine of 0.99 with the start."""
    threshold = np.sqrt((1 - KEPT_FAITHFULNESS**2) / n_features)
    return np.array([*np.ones(n_features), threshold, 0, 1])


@dataclass(frozen=True)
class Recipes:
    """`reference` is each row's faithfulness, on the search's `probes`, of which 99% is to be kept.

    One gene sets all the gains. A gene for each would fit the sample's noise, and change a row's
    top feature with the seed, so there are such genes only if the gains are `free`.
    """

    fitted: Floats
    probes: Probes
    reference: Floats
    free: bool = False

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        return np.append(LOWEST_GAIN * self._ones, _LOWER), np.append(self._ones, _UPPER)

    @property
    def _ones(self) -> Floats:
        return np.ones(self.fitted.shape[-1] if self.free else 0)

    @property
    def unchanged(self) -> Floats:
        return np.array([*self._ones, 0, 0, 0, 1], dtype=float)

    def seeds(self) -> Floats:
        return self._seeds

    @cached_property
    def _seeds(self) -> Floats:
        """The start, ever shorter forms down to one feature, and shapes cut to the limit."""
        spread = [[*self._ones, 0, threshold, 0.5, 1] for threshold in np.geomspace(0.02, 1, 12)]
        shapes = [[*self._ones, d, 0, *shape] for d, shape in product(_DAMPINGS, _SHAPES)]
        return np.vstack([self.unchanged, spread, self.cut(np.array(shapes))])

    def expanded(self, genes: Floats) -> Floats:
        """As `apply_recipe` takes them, with a gain for each feature."""
        gains = self._steadiness ** genes[:, [-4]] * (genes[:, :-4] if self.free else 1)
        return np.hstack([gains, genes[:, -3:]])

    def attributions(self, genes: Floats, indices: Ints) -> Floats:
        return apply_recipe(self.fitted[:, indices], self.expanded(genes)[:, None, None])

    def cut(self, genes: Floats) -> Floats:
        """The recipes with their thresholds as high as the limit on faithfulness allows."""
        genes = genes.copy()
        genes[:, _THRESHOLD] = 0
        for halving in range(1, _HALVINGS + 1):
            raised = genes.copy()
            raised[:, _THRESHOLD] += 0.5**halving
            genes = np.where((self.slack(raised) >= 0)[:, None], raised, genes)
        return genes

    def slack(self, genes: Floats) -> Floats:
        """A lower confidence bound on how far each recipe's faithfulness lies above the limit."""
        known = np.isfinite(self.reference)
        own = apply_recipe(self.fitted[known, 0], self.expanded(genes)[:, None])
        above = self.probes[known].faithfulness(own) - KEPT_FAITHFULNESS * self.reference[known]
        error = above.std(axis=1) / np.sqrt(max(known.sum() - 1, 1))
        return above.mean(axis=1) - _STANDARD_ERRORS * error

    @cached_property
    def _steadiness(self) -> Floats:
        """Each feature's size over its share of the change between neighbours, at most 1.

        Damping the jumpy features steadies a recipe at once, and costs faithfulness only slowly.
        """
        vectors = unit(self.fitted[:, SEARCHED])
        change = vectors[:, 1:] - vectors[:, :1]
        moved = (unit(change) * change / self.probes.distances[..., None]).sum(axis=(0, 1))
        ratios = divide((vectors[:, 0] ** 2).sum(axis=0), moved)
        known = np.isfinite(ratios) & (ratios > 0)
        return np.where(known, ratios / ratios.max(initial=1e-300, where=known), 1)


def default_recipe(objectives: Floats, slack: Floats) -> int:
    """The simplest within the limit, and of those that are equally simple, the steadiest.

    With none within it, the most faithful.
    """
    points, faithful = np.nan_to_num(objectives), np.flatnonzero(slack >= 0)
    if not len(faithful):
        return best_on(points, 0)
    simplest = faithful[points[faithful, 2] <= points[faithful, 2].min() + _EQUALLY_SIMPLE]
    return int(simplest[best_on(points[simplest], 1)])
