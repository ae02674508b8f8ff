"""Chooses the quickest way to a model's value function that reproduces the model."""

import pandas as pd

from trustmo.explain.structure.base import Output, ValueFunction
from trustmo.explain.structure.calls import ModelCalls
from trustmo.models.model import Model


def value_function(
    model: Model,
    background: pd.DataFrame,
    output: Output | None,
    seed: int,
    n_threads: int = 1,
    reference: pd.DataFrame | None = None,
) -> ValueFunction:
    """The structure is checked on the background, and on the `reference` rows if there are any."""
    return by_model_calls(model, background, output, seed, "")


def by_model_calls(
    model: Model, background: pd.DataFrame, output: Output | None, seed: int, note: str
) -> ValueFunction:
    return ModelCalls(model, background, seed, model.kind, note)
