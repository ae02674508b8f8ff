"""Gradient × Input."""

from functools import partial

import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.explain.gradients import Gradients
from trustmo.explain.gradients.columns import Encoded
from trustmo.explain.methods.base import Method


def gradient_x_input(
    gradients: Gradients, rows: pd.DataFrame, target: int, seed: int = 0
) -> Floats:
    """The slope times the model's preprocessed input."""

    def explain(at: Encoded) -> Floats:
        products = gradients.head.backward(at.z, target) * at.z
        return gradients.columns.total(products * at.counted, at.owners)

    return gradients.each_batch(rows, target, explain)


METHOD = Method(
    name="gradient_x_input",
    title="Gradient × Input",
    meaning="The slope times the model's input.",
    order=50,
    varies_with_seed=False,
    build=lambda context: partial(gradient_x_input, context.gradients),
)
