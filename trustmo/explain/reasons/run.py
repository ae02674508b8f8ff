"""Finds the reasons for the declined rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, divide
from trustmo.core.errors import InputError, parameter
from trustmo.core.validation import check_choice, check_count
from trustmo.explain.context import MAX_BACKGROUND, ExplanationContext
from trustmo.explain.reasons import effects as adverse
from trustmo.explain.reasons.codes import ReasonCodes
from trustmo.explain.reasons.wording import typical_values
from trustmo.parallel.workers import Workers

MAX_RERUNS = 100
_ROWS_A_STEP = 25
_REFERENCES = {"all": "all applicants", "near_cutoff": "applicants just above the cut-off"}


@dataclass(frozen=True)
class ReasonOptions:
    reference: adverse.Reference = "all"
    max_reasons: int = 4
    background: int = 100
    stability_runs: int = 4

    def __post_init__(self) -> None:
        check_choice("reference", self.reference, _REFERENCES)
        check_count("max_reasons", self.max_reasons)
        check_count("background", self.background, limit=MAX_BACKGROUND)
        check_count("stability_runs", self.stability_runs, minimum=0, limit=MAX_RERUNS)


def find_reasons(
    context: ExplanationContext, rows: pd.DataFrame, options: ReasonOptions, workers: Workers
) -> ReasonCodes:
    """`context.target` is the favourable class. A time limit leaves a random sample of the rows."""
    model, favorable = context.model, context.target
    if favorable is None:
        raise InputError(f"Name the outcome that people want with {parameter('favorable_label')}.")
    outputs, own = model.outputs(context.data), model.outputs(rows)
    declined = model.decisions(rows, own) != favorable
    if model.kind == "decision" and options.reference == "near_cutoff":
        raise InputError("The model returns only labels, so it has no cut-off to be just above.")
    scaled, units = adverse.on_additive_scale(model, outputs)
    scores = scaled.outputs(context.data) if isinstance(scaled, adverse.Margins) else outputs
    pool = adverse.reference_rows(
        scores[:, favorable], context.classes == favorable, options.reference
    )
    samples = adverse.backgrounds(
        replace(context, model=scaled), pool, options.background, options.stability_runs
    )
    people = rows[declined]
    batches = workers.batches(len(people), _ROWS_A_STEP, context.seed)
    steps = [partial(_effects, samples, people.iloc[batch], favorable) for batch in batches]
    found = workers.run("Finding reasons", steps, optional=True)
    nobody = np.empty((len(samples), 0, context.n_features))
    effects = np.concatenate([nobody, *found], axis=1)
    people = people.iloc[[row for batch in batches[: len(found)] for row in batch]]
    ranks = adverse.adverse_ranks(effects, options.max_reasons)
    reading = f"{(model.classes or ())[favorable]!r} is the favourable outcome. {model.note}"
    return ReasonCodes(
        pd.DataFrame(effects[0], people.index, people.columns),
        units,
        _REFERENCES[options.reference],
        rows.index[~declined],
        people,
        ranks[0],
        divide((ranks[1:] > 0).sum(axis=0), options.stability_runs),
        typical_values(context.data.iloc[pool]),
        reading=reading.strip(),
    )


def _effects(samples: Sequence[ExplanationContext], rows: pd.DataFrame, target: int) -> Floats:
    # The plain least-squares attribution: a recipe's gains could drop a principal reason.
    return np.array([sample.least_squares(rows, np.full(len(rows), target)) for sample in samples])
