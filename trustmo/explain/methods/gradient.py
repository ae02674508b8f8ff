"""The plain gradient."""

from functools import partial

import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.explain.gradients import Gradients
from trustmo.explain.gradients.columns import Encoded
from trustmo.explain.methods.base import Method


def gradient(gradients: Gradients, rows: pd.DataFrame, target: int, seed: int = 0) -> Floats:
    """The slope at the row; of a one-hot block, only that of the row's own level."""

    def explain(at: Encoded) -> Floats:
        return gradients.columns.total(gradients.head.backward(at.z, target) * at.held, at.owners)

    return gradients.each_batch(rows, target, explain)


METHOD = Method(
    name="gradient",
    title="Gradient",
    meaning="The slope of the output at the row.",
    order=40,
    varies_with_seed=False,
    build=lambda context: partial(gradient, context.gradients),
)
