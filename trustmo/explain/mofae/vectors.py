"""The encoding in which a solution is the row's attribution itself."""

from dataclasses import dataclass

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.explain.mofae.gains import Gains
from trustmo.explain.quality import unit


@dataclass(frozen=True)
class Vectors:
    """The least-squares attribution stands in at the neighbours.

    So sensitivity here is closeness to those, and not the steadiness of any one explainer.
    """

    fitted: Floats
    distances: Floats

    @property
    def _live(self) -> Ints:
        return np.flatnonzero(self.fitted[0].any(axis=0))

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        return -np.ones(len(self._live)), np.ones(len(self._live))

    def seeds(self) -> Floats:
        gains = Gains(self.fitted, self.distances)
        return unit(gains.attributions(gains.seeds(), np.array([0]))[:, 0, 0, self._live])

    def attributions(self, genes: Floats, indices: Ints) -> Floats:
        values = np.repeat(self.fitted[None, :, indices], len(genes), axis=0)
        values[:, 0, 0, self._live] = genes
        return values
