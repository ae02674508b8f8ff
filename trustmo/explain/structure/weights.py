"""A linear model's or a network's weights, with the first layer kept apart by original column."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from trustmo.core.arrays import Floats
from trustmo.explain.errors import NotApplicable
from trustmo.explain.gradients.estimators import possible_networks, read_layers
from trustmo.explain.gradients.folding import as_affine
from trustmo.explain.gradients.heads import Network
from trustmo.explain.gradients.ownership import survey
from trustmo.explain.structure.encoder import batches
from trustmo.explain.structure.encoding import Encoding, longest_encoding, pipeline_parts
from trustmo.explain.structure.rest import Rest
from trustmo.explain.structure.units import foreign_packages
from trustmo.models.model import Model

# Other steps may look affine wherever they are tried, and not be so on a mixed row.
_AFFINE = {
    "FactorAnalysis",
    "FastICA",
    "GaussianRandomProjection",
    "IncrementalPCA",
    "MaxAbsScaler",
    "MinMaxScaler",
    "PCA",
    "RobustScaler",
    "SparseRandomProjection",
    "StandardScaler",
    "TruncatedSVD",
}
_SURVEY_ROWS = 200


@dataclass(frozen=True)
class Weights:
    """`network` takes the encoding's result. A linear model is a network of one layer.

    With the `rest` of the model, rows are checked against that, and so are encoded only once.
    """

    model: Model
    encoding: Encoding
    network: Network
    rest: Rest | None = None

    def encode(self, rows: pd.DataFrame) -> Floats:
        z = self.encoding(rows)
        if not np.isfinite(z).all():
            raise NotApplicable("the model's preprocessed input is not a table of finite numbers")
        return z

    def checked(self, rows: pd.DataFrame) -> Floats:
        """The rows' encoding, on which the weights give the model's own outputs."""
        if self.rest is None:
            expected, z = self.model.outputs(rows), self.encode(rows)
        else:
            z = self.encode(rows)
            expected = self.rest(z)
        first, *others = self.network.layers
        # Large terms that cancel leave their rounding in a small sum.
        terms = 0.0 if others else np.abs(z) @ np.abs(first.weights).max(axis=1, keepdims=True)
        with np.errstate(over="ignore"):
            check_outputs(self.network.forward(z), expected, self.model, terms)
        return z

    def batches(self, n_rows: int) -> list[slice]:
        return list(batches(n_rows, self.network.width))

    def covering(self, rows: pd.DataFrame) -> "Weights":
        return replace(self, encoding=self.encoding.covering(rows))

    def with_background(self, background: pd.DataFrame) -> "Weights":
        return replace(self, encoding=self.encoding.with_background(background))

    def by_column(self, z: Floats) -> Floats:
        """`[row, column, unit]`: what each original column adds to the first layer.

        After the last column comes what the bias and the inputs with no owner add.
        """
        first, n_slots = self.network.layers[0], len(self.model.columns) + 1
        width, n_units = first.weights.shape
        places = (self.encoding.owners % n_slots)[:, None] * n_units + np.arange(n_units)
        spread = sparse.csr_array(
            (first.weights.ravel(), places.ravel(), np.arange(width + 1) * n_units),
            (width, n_slots * n_units),
        )
        terms = np.ascontiguousarray(z @ spread).reshape(len(z), n_slots, n_units)
        terms[:, -1] += first.bias
        return terms


def read_weights(model: Model, background: pd.DataFrame) -> Weights | None:
    """None if the model has no weights. Raises `NotApplicable` if they cannot be used."""
    steps, estimator = pipeline_parts(model)
    if not read_layers(estimator):
        return None
    if model.kind == "decision":
        raise NotApplicable(f"{type(estimator).__name__} returns only labels")
    # Such as a knock-out rule, which may show on a mixed row and on no other.
    if foreign_packages(model):
        raise NotApplicable(
            f"{model.name} has its own code to predict, which may add to its weights"
        )
    networks = possible_networks(estimator, model.kind)
    encoding, why = longest_encoding(model, background)
    sample = background.head(_SURVEY_ROWS)
    if rest := steps[len(encoding.encoder.steps) :]:
        if not all(map(_is_affine, rest)):
            raise NotApplicable(why)
        folded = as_affine(rest, encoding.encoder, survey(encoding.encoder, sample))
        networks = [n.after(folded) for n in networks if n.takes(folded.weights.shape[1])]
    failure = _not_reproduced(model)
    for network in networks:
        if network.takes(encoding.width):
            weights = Weights(model, encoding, network)
            try:
                weights.checked(sample.iloc[weights.batches(len(sample))[0]])
                return weights
            except NotApplicable as reason:
                failure = reason
    raise failure


def _is_affine(step: Any) -> bool:
    known = type(step).__module__.startswith("sklearn.") and type(step).__name__ in _AFFINE
    return known and not getattr(step, "clip", False)


def check_outputs(own: Floats, expected: Floats, model: Model, terms: Floats | float = 0.0) -> None:
    """Loose enough for a model that adds up `terms` of this size in single precision."""
    scale = 1.0 if model.kind == "probability" else np.ptp(expected) + np.abs(expected)
    if own.shape != expected.shape or not (np.abs(own - expected) <= 1e-6 * (scale + terms)).all():
        raise _not_reproduced(model)


def _not_reproduced(model: Model) -> NotApplicable:
    return NotApplicable(f"the outputs of {model.name} could not be reproduced from its weights")
