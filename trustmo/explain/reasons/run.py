"""Finds the reasons for the declined rows of a table."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from joblib import effective_n_jobs

from trustmo.core.arrays import Floats, Ints, divide
from trustmo.core.errors import InputError, parameter
from trustmo.core.seeds import stream
from trustmo.core.validation import check_choice, check_count
from trustmo.explain.context import MAX_BACKGROUND, ExplanationContext
from trustmo.explain.errors import NotApplicable
from trustmo.explain.reasons import effects as adverse
from trustmo.explain.reasons.codes import ReasonCodes
from trustmo.explain.reasons.grouping import FeatureGroups, summed
from trustmo.explain.reasons.wording import typical_values
from trustmo.explain.structure.base import ValueFunction
from trustmo.explain.structure.build import value_function
from trustmo.explain.structure.calls import ModelCalls
from trustmo.explain.structure.costs import affordable_background, affordable_rows
from trustmo.explain.structure.encoded import encoded_calls
from trustmo.parallel.workers import Workers

MAX_RERUNS = 100
# By structure, a larger table of applicants is sampled.
_MOST_APPLICANTS = 50_000
_CALLED_ROWS_A_STEP, _EXACT_CELLS_A_STEP = 25, 500_000
_ROWS_TO_READ_BY = 60
_REFERENCES = {"all": "all applicants", "near_cutoff": "applicants just above the cut-off"}


@dataclass(frozen=True)
class ReasonOptions:
    """With `enough_rows`, the declined rows beyond those are explained only where that is cheap."""

    reference: adverse.Reference = "all"
    max_reasons: int = 4
    background: int = 100
    stability_runs: int = 4
    groups: FeatureGroups = field(default_factory=dict)
    enough_rows: int | None = None

    def __post_init__(self) -> None:
        check_choice("reference", self.reference, _REFERENCES)
        check_count("max_reasons", self.max_reasons)
        check_count("background", self.background, limit=MAX_BACKGROUND)
        check_count("stability_runs", self.stability_runs, minimum=0, limit=MAX_RERUNS)


@dataclass(frozen=True)
class _Comparison:
    """A value function against the reference `group`, then one for each check of stability."""

    runs: list[ValueFunction]
    group: pd.DataFrame
    units: str
    note: str = ""


def find_reasons(
    context: ExplanationContext,
    applicants: pd.DataFrame,
    rows: pd.DataFrame,
    options: ReasonOptions,
    workers: Workers,
) -> ReasonCodes:
    """`context.target` is the favourable class. A time limit leaves a random sample of the rows."""
    model, favorable = context.model, context.target
    if favorable is None:
        raise InputError(f"Name the outcome that people want with {parameter('favorable_label')}.")
    if model.kind == "decision" and options.reference == "near_cutoff":
        raise InputError("The model returns only labels, so it has no cut-off to be just above.")
    declined = model.decisions(rows) != favorable
    explain = partial(_codes, context, rows[declined], rows.index[~declined], options, workers)
    first, n_threads = context.data.head(_ROWS_TO_READ_BY), effective_n_jobs(workers.n_jobs)
    structure = value_function(model, first, None, context.seed, n_threads)
    note = _unfit(structure, context) if structure.exact else structure.note
    if structure.exact and not note:
        try:
            return explain(_by_structure(structure, context, applicants, options))
        except NotApplicable as reason:
            note = str(reason)
        warnings.warn(f"The reasons are estimates from model calls, since {note}.", stacklevel=3)
    return explain(_by_calls(context, options, note))


def _unfit(structure: ValueFunction, context: ExplanationContext) -> str:
    """A column can lower one class's chances by raising another's margin alone."""
    if len(context.model.classes or ()) > 2 and structure.unit != "probability":
        return "with more than two classes, one class’s own margin does not decide"
    return ""


def _by_structure(
    structure: ValueFunction,
    context: ExplanationContext,
    applicants: pd.DataFrame,
    options: ReasonOptions,
) -> _Comparison:
    model, seed = context.model, context.seed
    table = context.sample(applicants[list(model.columns)], _MOST_APPLICANTS)
    size, whole = options.background, options.background == ReasonOptions.background
    if whole:
        size = max(size, affordable_background(structure))
    pool: Ints = np.arange(len(table))
    if options.reference != "all" or not whole or size < len(pool):
        outputs = model.outputs(table)
        approved = model.decisions(table, outputs) == context.target
        pool = adverse.reference_rows(outputs[:, context.target], approved, options.reference)
    if whole and size >= len(pool):
        chosen = adverse.whole_and_halves(pool, options.stability_runs, seed)
    else:
        chosen = adverse.samples(pool, size, options.stability_runs, seed)
    runs = [structure.with_background(table.iloc[donors]) for donors in chosen]
    return _Comparison(runs, table.iloc[pool], structure.unit)


def _by_calls(context: ExplanationContext, options: ReasonOptions, note: str) -> _Comparison:
    table, seed = context.data, context.seed
    outputs = context.model.outputs(table)
    scaled, units = adverse.on_additive_scale(context.model, outputs)
    scores = scaled.outputs(table) if isinstance(scaled, adverse.Margins) else outputs
    approved = context.classes == context.target
    pool = adverse.reference_rows(scores[:, context.target], approved, options.reference)
    chosen = adverse.samples(pool, options.background, options.stability_runs, seed)
    calls = encoded_calls(ModelCalls(scaled, table.iloc[chosen[0]], seed, units, note))
    runs: list[ValueFunction] = [calls.with_background(table.iloc[donors]) for donors in chosen]
    return _Comparison(runs, table.iloc[pool], units, note)


def _codes(
    context: ExplanationContext,
    people: pd.DataFrame,
    not_declined: pd.Index,
    options: ReasonOptions,
    workers: Workers,
    comparison: _Comparison,
) -> ReasonCodes:
    model, favorable, exact = context.model, context.target or 0, comparison.runs[0].exact
    if options.enough_rows:
        cheap = affordable_rows(comparison.runs[0]) if exact else 0
        people = context.sample(people, max(options.enough_rows, cheap))
    if exact:
        size = max(1, _EXACT_CELLS_A_STEP // (people.shape[1] * len(comparison.runs)))
        order = stream(context.seed, "order of steps").permutation(len(people))
        batches: list[Ints] = [order[start : start + size] for start in range(0, len(order), size)]
        # The structure has threads of its own.
        workers = replace(workers, n_jobs=1)
    else:
        batches = workers.batches(len(people), _CALLED_ROWS_A_STEP, context.seed)
    steps = [
        partial(_effects, comparison.runs, people.iloc[batch], favorable, options)
        for batch in batches
    ]
    found = workers.run("Finding reasons", steps, optional=True)
    done = np.concatenate([np.empty(0, np.intp), *batches[: len(found)]])
    names = summed(np.empty((0, people.shape[1])), people.columns, options.groups)[1]
    nobody = np.empty((0, len(names))), np.empty((0, len(names)), int), np.empty((0, len(names)))
    effects, ranks, stability = (
        np.concatenate(parts)[np.argsort(done)] for parts in zip(nobody, *found, strict=True)
    )
    people = people.iloc[np.sort(done)]
    reading = f"{(model.classes or ())[favorable]!r} is the favourable outcome. {model.note}"
    return ReasonCodes(
        pd.DataFrame(effects, people.index, names),
        comparison.units,
        _REFERENCES[options.reference],
        not_declined,
        people,
        ranks,
        stability,
        typical_values(comparison.group),
        reading=reading.strip(),
        exact=exact,
        note=comparison.note,
        _groups=options.groups,
    )


def _effects(
    runs: Sequence[ValueFunction], rows: pd.DataFrame, target: int, options: ReasonOptions
) -> tuple[Floats, Ints, Floats]:
    """Each reason's effect, its rank, and the share of the other runs in which it has a rank."""
    # The plain least-squares attribution: a recipe's gains could drop a principal reason.
    found = np.array([run.least_squares(rows, np.full(len(rows), target)) for run in runs])
    effects, _ = summed(found, rows.columns, options.groups)
    ranks = adverse.adverse_ranks(effects, options.max_reasons)
    return effects[0].copy(), ranks[0].copy(), divide((ranks[1:] > 0).sum(axis=0), len(runs) - 1)
