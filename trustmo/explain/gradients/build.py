"""Splits a model into preprocessing and a head, and proves that the two reproduce it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.explain.errors import NotApplicable
from trustmo.explain.gradients.autograd import possible_modules
from trustmo.explain.gradients.columns import Columns, Encoded
from trustmo.explain.gradients.estimators import possible_networks
from trustmo.explain.gradients.folding import as_affine
from trustmo.explain.gradients.heads import Affine, Head
from trustmo.explain.gradients.ownership import FiniteEncoder, probe_owners, survey
from trustmo.explain.structure.encoder import batches
from trustmo.explain.structure.encoding import pipeline_parts
from trustmo.explain.structure.probing import Entangled
from trustmo.models.adapters import TorchModel
from trustmo.models.model import Model

_CHECK_ROWS = 500


@dataclass(frozen=True)
class Gradients:
    """A model that can be differentiated in z, its own scaled input.

    `spread` is the range of each output on the reference data.
    """

    travels_once: ClassVar[bool] = True

    columns: Columns
    head: Head
    spread: Floats

    def each_batch(
        self, rows: pd.DataFrame, target: int, explain: Callable[[Encoded], Floats]
    ) -> Floats:
        """Encode the rows a batch at a time, and give what `explain` finds for each."""
        result = np.empty((len(rows), len(self.columns.encoder.call.columns)))
        with np.errstate(over="ignore", invalid="ignore"):
            for part in batches(len(rows), self.head.width):
                result[part] = explain(self.columns.encode(rows.iloc[part]))
        if not np.isfinite(result).all():
            raise NotApplicable("the model's gradient is too large to compute on some rows")
        return result


def differentiate(model: Model, data: pd.DataFrame) -> Gradients:
    """The model's gradients, given reference rows; raises NotApplicable with the reason."""
    steps, estimator = pipeline_parts(model)
    networks: Sequence[Head]
    if isinstance(estimator, TorchModel):
        networks = possible_modules(estimator, model.kind)
    else:
        networks = possible_networks(estimator, model.kind)
    columns, folded = _split(model, steps, data[list(model.columns)])
    if folded is not None:
        networks = [n.after(folded) for n in networks if n.takes(folded.weights.shape[1])]

    sample = columns.seen.probes.head(_CHECK_ROWS)
    z, outputs = columns.encoder(sample), model.outputs(sample)
    spread = np.ptp(outputs, axis=0)
    misfits = [_misfit(network, z, outputs) for network in networks]
    # Loose enough for a model that computes in single precision.
    if min(misfits, default=np.inf) > 1e-4 * spread.max() + 1e-6 * np.abs(outputs).max():
        raise NotApplicable(
            f"the outputs of {type(estimator).__name__} could not be reproduced from its weights, "
            "so a gradient from them would be wrong"
        )
    return Gradients(columns, networks[int(np.argmin(misfits))], spread)


def _split(
    model: Model, steps: tuple[Any, ...], data: pd.DataFrame
) -> tuple[Columns, Affine | None]:
    """The most steps that keep the columns apart, and the steps after them as an affine map."""
    entangled = None
    for cut in range(len(steps), -1, -1):
        encode = FiniteEncoder(model.call, steps[:cut])
        try:
            seen = survey(encode, data)
            columns = Columns(encode, seen, probe_owners(encode, seen))
            return columns, as_affine(steps[cut:], encode, seen) if steps[cut:] else None
        except Entangled as error:
            entangled = error
        except NotApplicable as error:
            if entangled is None:
                raise
            raise NotApplicable(
                f"{entangled}, so its gradient cannot be given to any one of them (only affine "
                "steps at the end of the preprocessing, such as PCA, can be undone)"
            ) from error
    raise AssertionError("Columns cannot be entangled before the first step.")


def _misfit(network: Head, z: Floats, outputs: Floats) -> float:
    if not network.takes(z.shape[1]):
        return np.inf
    with np.errstate(all="ignore"):
        own = network.forward(z)
    if own.shape != outputs.shape or not np.isfinite(own).all():
        return np.inf
    return float(np.abs(own - outputs).max())
