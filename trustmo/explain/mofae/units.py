"""Gives `MOFAE` the quickest value function that is in its unit."""

from dataclasses import replace
from functools import partial

from trustmo.core.errors import InputError
from trustmo.explain.context import ExplanationContext
from trustmo.explain.structure.base import Output, ValueFunction
from trustmo.explain.structure.build import by_model_calls, value_function
from trustmo.explain.structure.calls import ModelCalls


def with_structure(context: ExplanationContext, output: Output | None) -> ExplanationContext:
    """An `output` of None is whatever the model itself gives, even where its margin is quicker."""
    model = context.model
    if output == "probability" and model.kind != "probability":
        raise InputError("output is 'probability', but the model gives no probabilities.")
    build = partial(
        value_function, model, context.background, seed=context.seed, reference=context.data
    )
    # A regression is exact in its own values unless it has a link, such as Poisson's.
    if output is None and model.kind == "value" and (values := build(None)).unit == "value":
        return _using(context, values)
    return _using(context, build(output or "probability"))


def without_structure(
    context: ExplanationContext, output: Output | None, reason: str
) -> ExplanationContext:
    own = output or "probability"
    return _using(
        context, by_model_calls(context.model, context.background, own, context.seed, reason)
    )


def _using(context: ExplanationContext, values: ValueFunction) -> ExplanationContext:
    if isinstance(values, ModelCalls):
        # MOFAE's background is small, and every row of it counts.
        values = replace(values, most_donors=None)
    return replace(context, structure=values)
