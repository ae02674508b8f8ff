"""Integrated Gradients, from every background row."""

from functools import partial

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.explain.gradients import Gradients
from trustmo.explain.gradients.columns import Encoded
from trustmo.explain.gradients.paths import integrate
from trustmo.explain.methods.base import Method
from trustmo.explain.structure.encoder import batches


def integrated_gradients(
    gradients: Gradients,
    background: pd.DataFrame,
    rows: pd.DataFrame,
    target: int,
    seed: int = 0,
    linear: bool = False,
) -> Floats:
    """Shares of the row's output minus the background's mean output.

    For a `linear` model, the path from the background's mean gives the same as all its paths.
    """
    columns, head = gradients.columns, gradients.head

    def explain(at: Encoded) -> Floats:
        total = np.zeros((len(at.z), len(columns.encoder.call.columns)))
        spread = float(gradients.spread[target])
        for part in batches(len(background), head.width):
            base = columns.encode(background.iloc[part])
            # Either side may have found an owner that the other did not need.
            owners = np.maximum(at.owners, base.owners)
            starts = base.z.mean(axis=0, keepdims=True) if linear else base.z
            for pairs in batches(len(at.z) * len(starts), head.width):
                row, start = np.divmod(np.arange(pairs.start, pairs.stop), len(starts))
                shares = integrate(head, target, starts[start], at.z[row], spread)
                np.add.at(total, row, columns.total(shares, owners) * (len(base.z) / len(starts)))
        return total / len(background)

    return gradients.each_batch(rows, target, explain)


METHOD = Method(
    name="integrated_gradients",
    title="Integrated Gradients",
    meaning="Slopes summed along the path from each background row.",
    order=60,
    varies_with_seed=False,
    build=lambda context: partial(
        integrated_gradients, context.gradients, context.background, linear=context.values.exact
    ),
)
