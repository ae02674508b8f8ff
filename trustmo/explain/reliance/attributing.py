"""Shapley values of a sample, against the background and against each row's own fold of it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.seeds import child_seed
from trustmo.explain.reliance.sampling import N_FOLDS, StratifiedSample
from trustmo.explain.structure.base import ValueFunction
from trustmo.explain.structure.calls import ModelCalls
from trustmo.parallel.workers import Workers

_EXACT_ROWS_A_STEP = 4_000
_CALLED_ROWS_A_STEP = 20
# Where the model is called, each fold gets its own part of the background. With 20 rows in a
# part, the mean absolute value of a normal feature comes out 2.5% too high.
CALLED_BACKGROUND = 20 * N_FOLDS
_NEARLY_ALL = 0.75
# A value this small beside the largest is rounding, as where a feature is never used.
_ROUNDING = 1e-12

# Positions in the sample, and the table's rows that are their background.
_Step = tuple[Ints, Ints]


@dataclass(frozen=True)
class Attributed:
    """`[row, feature]` twice: the estimates, and replicates that are independent between folds."""

    values: Floats
    replicates: Floats


def attribute(
    values: ValueFunction,
    table: pd.DataFrame,
    sample: StratifiedSample,
    targets: Ints,
    workers: Workers,
) -> Attributed | None:
    """`targets` are those of the sample's rows. None if the time ran out."""
    folds = [np.flatnonzero(sample.folds == k) for k in range(N_FOLDS)]
    own = [sample.background[sample.background_folds == k] for k in range(N_FOLDS)]
    own = [donors if len(donors) else sample.background for donors in own]
    passes: list[list[_Step]] = [list(zip(folds, own, strict=True))]
    if values.exact:
        passes.insert(0, [(np.arange(len(sample.rows)), sample.background)])
        # The structure has threads of its own.
        workers = replace(workers, n_jobs=1)
    elif (dealt := _dealt(sample.background)) is not None:
        passes.insert(0, list(zip(folds, dealt, strict=True)))
    found = []
    for steps in passes:
        explained = _explain(values, table, sample.rows, targets, steps, workers)
        if explained is None:
            return None
        found.append(explained)
    return Attributed(found[0], found[-1])


def _dealt(background: Ints) -> list[Ints] | None:
    """Backgrounds for a table so small that a fold's own rows would inflate absolute values.

    Each row is used equally often, so the choice of rows adds next to no error of its own.
    """
    each = CALLED_BACKGROUND // N_FOLDS
    if len(np.unique(background)) >= _NEARLY_ALL * CALLED_BACKGROUND:
        return None
    if len(background) <= each:
        return [background] * N_FOLDS
    return list(np.resize(background[::-1], (N_FOLDS, each)))


def _explain(
    values: ValueFunction,
    table: pd.DataFrame,
    rows: Ints,
    targets: Ints,
    steps: list[_Step],
    workers: Workers,
) -> Floats | None:
    size = _EXACT_ROWS_A_STEP if values.exact else _CALLED_ROWS_A_STEP
    steps = [(own[k : k + size], donors) for own, donors in steps for k in range(0, len(own), size)]
    calls = [
        partial(_shapley, values, k, table.iloc[donors], table.iloc[rows[own]], targets[own])
        for k, (own, donors) in enumerate(steps)
    ]
    done = [] if workers.expired else workers.run("Measuring reliance", calls, optional=True)
    if len(done) < len(calls):
        return None
    found = np.empty((len(rows), table.shape[1]))
    for (own, _), part in zip(steps, done, strict=True):
        found[own] = part
    return np.where(np.abs(found) > _ROUNDING * np.abs(found).max(), found, 0.0)


def _shapley(
    values: ValueFunction, step: int, background: pd.DataFrame, rows: pd.DataFrame, targets: Ints
) -> Floats:
    if isinstance(values, ModelCalls):
        # Rough values will do for a mean over rows, if their errors differ from step to step.
        values = replace(values, pairs=1, seed=child_seed(values.seed, "reliance step", step))
    return values.with_background(background).shapley(rows, targets)
