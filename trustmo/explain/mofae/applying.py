"""Applies one fitted recipe to many rows."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.explain.attributions import Attributions
from trustmo.explain.context import ExplanationContext
from trustmo.explain.mofae.recipes import shortened
from trustmo.explain.structure.networks import NetworkCalls
from trustmo.parallel.workers import Workers

# Enough rows to outweigh the cost of sending a step to another process.
_ROWS_A_STEP, _QUICK_ROWS_A_STEP = 100, 5_000


def explain_rows(
    context: ExplanationContext, genes: Floats, rows: pd.DataFrame, workers: Workers
) -> Attributions:
    model, explained = context.model, context.values
    outputs, base = explained.outputs(rows), explained.base_values
    targets = context.targets(model.decisions(rows))
    # For shap's plots, which need one class for all rows.
    common = context.targets(np.full(len(rows), outputs.shape[1] - 1))
    quick = explained.exact or isinstance(explained, NetworkCalls)
    step = _QUICK_ROWS_A_STEP if quick else _ROWS_A_STEP
    parts = [slice(i, i + step) for i in range(0, len(rows), step)]
    apply = partial(_applied, context.without_data(), genes)
    steps = [partial(apply, rows.iloc[p], targets[p], common[p]) for p in parts]
    own, for_common = np.concatenate(workers.run("Explaining", steps), axis=1)

    def attributions(values: Floats, classes: Ints) -> Attributions:
        labels = None if model.classes is None else [model.classes[k] for k in classes]
        return Attributions(
            pd.DataFrame(values, rows.index, rows.columns),
            rows,
            pd.Series(outputs[np.arange(len(rows)), classes], rows.index, name="output"),
            None if labels is None else pd.Series(labels, rows.index, name="target"),
            pd.Series(base[classes], rows.index, name="base_value"),
            unit=explained.unit,
            exact=explained.exact,
        )

    one_class = None if (targets == common).all() else attributions(for_common, common)
    return replace(attributions(own, targets), _one_class=one_class)


def _applied(
    context: ExplanationContext, genes: Floats, rows: pd.DataFrame, targets: Ints, others: Ints
) -> Floats:
    """The attributions for both sets of classes, as `[set, row, feature]`."""
    differ = targets != others
    if len(context.model.classes or ()) > 2 and differ.any():
        # A row's two copies lie side by side, so the model is asked once for both.
        twice = rows.iloc[np.repeat(np.arange(len(rows)), 2)]
        both = context.least_squares(twice, np.column_stack([targets, others]).ravel())
        fitted = np.array([both[0::2], both[1::2]])
    else:
        # What speaks for one of two classes speaks against the other.
        own = context.least_squares(rows, targets)
        fitted = np.array([own, np.where(differ[:, None], -own, own)])
    return np.array([shortened(part, genes) for part in fitted])
