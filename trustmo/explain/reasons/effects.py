"""How far each column holds a person's score below that of a reference group."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.core.errors import InputError
from trustmo.core.seeds import stream
from trustmo.explain.structure.units import LogOdds
from trustmo.models.model import Model

Reference = Literal["all", "near_cutoff"]
# "Just above the cut-off" is the lowest tenth of the approved rows, and at least this many.
_NEAR_SHARE, _FEWEST_NEAR = 0.1, 20
# An effect below this share of a person's adverse effects is no principal reason.
SMALLEST_SHARE = 0.01


@dataclass(frozen=True)
class Margins(Model):
    """Each class's score over the best of the others, which is what decides."""

    def outputs(self, table: pd.DataFrame) -> Floats:
        scores = super().outputs(table)
        second, best = np.sort(scores, axis=1)[:, -2:].T[..., None]
        return scores - np.where(scores == best, second, best)


def on_additive_scale(model: Model, outputs: Floats) -> tuple[Model, str]:
    """An exact 0, from a vote or a knock-out rule, counts as just under the least that is seen."""
    if model.kind == "score" and outputs.shape[1] > 2:
        return Margins(**vars(model)), "score over the best other class"
    if model.kind != "probability":
        return model, model.kind
    return LogOdds.of(model, outputs), "log-odds"


def reference_rows(scores: Floats, approved: Bools, reference: Reference) -> Ints:
    """The reference group's positions, in order of score."""
    order = np.argsort(scores, kind="stable")
    if reference == "all":
        return order
    passing = order[approved[order]]
    if not len(passing):
        raise InputError("The model approves no row of X_train, so none is just above the cut-off.")
    count = min(len(passing), max(_FEWEST_NEAR, round(_NEAR_SHARE * len(passing))))
    # Rows that tie with the last are as near as it is.
    return passing[scores[passing] <= scores[passing[count - 1]]]


def samples(pool: Ints, size: int, reruns: int, seed: int) -> list[Ints]:
    """One row from each equal slice of the scores, which varies less than a plain sample.

    Where the pool is too small to give other samples, reruns resample it with replacement.
    """
    found = []
    for run in range(1 + reruns):
        rng = stream(seed, "reference sample", run)
        if run and len(pool) < 2 * size:
            found.append(rng.choice(pool, min(size, len(pool))))
        else:
            edges = np.linspace(0, len(pool), min(size, len(pool)) + 1).round().astype(int)
            found.append(pool[rng.integers(edges[:-1], edges[1:])])
    return found


def whole_and_halves(pool: Ints, reruns: int, seed: int) -> list[Ints]:
    """A random half differs from the whole as much as another whole sample would from the truth."""
    half = max(1, len(pool) // 2)
    rngs = (stream(seed, "reference half", run) for run in range(reruns))
    return [pool, *(rng.choice(pool, half, replace=False) for rng in rngs)]


def adverse_ranks(effects: Floats, most: int) -> Ints:
    """Each column's rank among a person's reasons, from 1; 0 where it is none."""
    harm = np.maximum(-effects, 0)
    noise = 1e-6 * np.abs(effects).max(axis=-1, keepdims=True)
    principal = harm > np.maximum(SMALLEST_SHARE * harm.sum(axis=-1, keepdims=True), noise)
    ranks = np.argsort(np.argsort(-harm, axis=-1, kind="stable"), axis=-1) + 1
    return np.where(principal & (ranks <= most), ranks, 0)
