"""A linear model's margin is a sum of one term for each column, so every attribution is that term."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.explain.gradients.links import possible_links
from trustmo.explain.structure.base import ValueFunction
from trustmo.explain.structure.units import margin_unit
from trustmo.explain.structure.weights import Weights
from trustmo.models.model import OutputKind


class LinearValues(ValueFunction):
    """Every row that it is given, background or not, is first checked against the model."""

    exact = True

    def __init__(self, weights: Weights, background: pd.DataFrame) -> None:
        self.weights, self.layer = weights, weights.network.layers[0]
        # From the layer's scores to a margin for each class.
        kind: OutputKind = "score" if weights.model.classes else "value"
        n_scores = self.layer.weights.shape[1]
        self.to_margins = possible_links(kind, n_scores)[0].apply(np.eye(n_scores))
        # Measured from the first row, so that the mean of a constant input is exactly itself.
        first = weights.encode(background.head(1))
        shift = sum((z - first).sum(axis=0) for _, z in self._encoded(background))
        self.centre = first + shift / len(background)
        # Scores of -1 and 1 tell the links apart, as those of the background may not.
        scores = np.outer([-1.0, 1.0], np.arange(1, n_scores + 1))
        linked = weights.network.link.apply(scores)
        self.unit = margin_unit(weights.model, scores @ self.to_margins, linked)

    @property
    def base_values(self) -> Floats:
        return self._margins(self.centre)[0]

    def outputs(self, rows: pd.DataFrame) -> Floats:
        return np.vstack([self._margins(z) for _, z in self._encoded(rows)])

    def shapley(self, rows: pd.DataFrame, targets: Ints) -> Floats:
        weights, values = self.weights.covering(rows), np.empty(rows.shape)
        for part, z in self._encoded(rows):
            terms = weights.by_column(z - self.centre)[:, :-1]
            values[part] = np.einsum("rfs,sr->rf", terms, self.to_margins[:, targets[part]])
        return values + 0.0

    def least_squares(self, rows: pd.DataFrame, targets: Ints) -> Floats:
        return self.shapley(rows, targets)

    def mean_drops(self, rows: pd.DataFrame, targets: Ints, masks: Bools) -> Floats:
        return np.einsum("...f,...mf->...m", self.shapley(rows, targets), masks)

    def with_background(self, background: pd.DataFrame) -> "LinearValues":
        return LinearValues(self.weights.with_background(background), background)

    def _margins(self, z: Floats) -> Floats:
        return self.layer(z) @ self.to_margins

    def _encoded(self, rows: pd.DataFrame) -> Iterator[tuple[slice, Floats]]:
        for part in self.weights.batches(len(rows)):
            yield part, self.weights.checked(rows.iloc[part])
