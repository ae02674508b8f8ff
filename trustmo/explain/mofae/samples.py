"""The rows that a recipe is evolved on, reduced to what scoring it needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints, divide
from trustmo.core.seeds import stream
from trustmo.explain.neighbourhoods import NEIGHBOURHOOD_SIZE, SEARCHED, shared_probes
from trustmo.explain.quality import Probes
from trustmo.explain.structure.base import ValueFunction
from trustmo.explain.subsets import draw_subsets, is_exact, subset_covariance

# For each row. A recipe is scored by its mean over the rows, so each needs only a few.
_SUBSETS = 128


@dataclass(frozen=True)
class Sample:
    """`fitted[row, neighbour, feature]` are the least-squares attributions.

    Without `held_out` probes, those at the held-out neighbours are not worked out, and are 0.
    """

    fitted: Floats
    search: Probes
    held_out: Probes | None

    @classmethod
    def of(
        cls,
        values: ValueFunction,
        table: pd.DataFrame,
        targets: Ints,
        distances: Floats,
        seed: int,
        step: int = 0,
        held_out: bool = False,
    ) -> "Sample":
        """`table` and `distances` come from `with_neighbours`. Each `step` draws other subsets."""
        rows, n_features = table.iloc[::NEIGHBOURHOOD_SIZE], table.shape[1]
        needed = np.arange(NEIGHBOURHOOD_SIZE) if held_out else SEARCHED
        positions = NEIGHBOURHOOD_SIZE * np.arange(len(rows))[:, None] + needed
        found = values.least_squares(table.iloc[positions.ravel()], targets.repeat(len(needed)))
        fitted = np.zeros((len(rows), NEIGHBOURHOOD_SIZE, n_features))
        fitted[:, needed] = found.reshape(len(rows), -1, n_features)
        probed = values, rows, targets, distances, seed
        if is_exact(n_features):
            search = shared_probes(*probed, held_out=False)
        else:
            rng = stream(seed, "recipe subsets", step)
            alignment = _alignment(values, rows, targets, fitted[:, 0], rng)
            search = Probes(
                subset_covariance(n_features), alignment, distances[:, SEARCHED[1:] - 1]
            )
        return cls(fitted, search, shared_probes(*probed, held_out=True) if held_out else None)

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        held_out = [part.held_out for part in parts if part.held_out is not None]
        return cls(
            np.vstack([part.fitted for part in parts]),
            Probes.joined([part.search for part in parts]),
            Probes.joined(held_out) if held_out else None,
        )


def _alignment(
    values: ValueFunction,
    rows: pd.DataFrame,
    targets: Ints,
    fitted: Floats,
    rng: np.random.Generator,
) -> Floats:
    """The covariance of each removal with the standardised drop, over all subsets.

    The part that the least squares predict is known exactly, so only the rest is sampled. Each row
    has its own subsets, since the error of shared ones would not average out over the rows.
    """
    masks = np.array([draw_subsets(fitted.shape[1], _SUBSETS, rng) for _ in fitted])
    rest = values.mean_drops(rows, targets, masks) - np.einsum("rsj,rj->rs", masks, fitted)
    rest -= rest.mean(axis=1, keepdims=True)
    known = fitted @ subset_covariance(fitted.shape[1])
    sampled = np.einsum("rs,rsj->rj", rest, masks) / _SUBSETS
    variance = ((known + 2 * sampled) * fitted).sum(axis=1) + rest.var(axis=1)
    varies = fitted.any(axis=1) & (variance > 0)
    return divide(known + sampled, np.sqrt(np.where(varies, variance, np.nan))[:, None])
