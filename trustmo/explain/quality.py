"""Faithfulness, sensitivity and complexity (Bhatt, Weller and Moura, 2020), on whole arrays.

Features run along the last axis. An undefined value is NaN.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import entr

from trustmo.core.arrays import Bools, Floats, Ints, divide
from trustmo.explain.structure.base import ValueFunction

# Multiplies the three measures into a form in which less is better, and back.
MINIMISED = np.array([-1.0, 1.0, 1.0])

# Drops that vary by less than this share of the output are rounding: the model is flat there.
_FLAT = 1e-13
# A wide table loses several features a step, which bounds the model calls.
_DELETION_STEPS = 20


def unit(attributions: Floats) -> Floats:
    """Scaled to length 1, so that shrinking an explanation does not make it look steady."""
    largest = np.abs(attributions).max(axis=-1, keepdims=True)
    scaled = attributions / np.where(largest > 0, largest, 1)
    length = np.sqrt(np.einsum("...j,...j->...", scaled, scaled))[..., None]
    return scaled / np.where(length > 0, length, 1)


def complexity(attributions: Floats) -> Floats:
    """The entropy, in nats, of the features' shares of the total attribution."""
    sizes = np.abs(attributions)
    return entr(divide(sizes, sizes.sum(axis=-1, keepdims=True))).sum(axis=-1)


def sensitivity(attributions: Floats, at_neighbours: Floats, distances: Floats) -> Floats:
    """The mean change of the unit-length attribution for each unit of distance."""
    rates = _rates_of_change(attributions, at_neighbours, distances)
    mean = divide(rates.sum(axis=-1), np.isfinite(distances).sum(axis=-1))
    return np.where(attributions.any(axis=-1), mean, np.nan)


def worst_sensitivity(attributions: Floats, at_neighbours: Floats, distances: Floats) -> Floats:
    """The same for the neighbour at which it is largest."""
    worst = _rates_of_change(attributions, at_neighbours, distances).max(axis=-1)
    return np.where(attributions.any(axis=-1) & np.isfinite(distances).any(axis=-1), worst, np.nan)


def _rates_of_change(attributions: Floats, at_neighbours: Floats, distances: Floats) -> Floats:
    change = unit(at_neighbours) - unit(attributions)[..., None, :]
    return np.sqrt(np.einsum("...j,...j->...", change, change)) / distances


def cosine(first: Floats, second: Floats) -> Floats:
    """1 where two attributions differ only in scale; NaN where either is all 0."""
    both = first.any(axis=-1) & second.any(axis=-1)
    return np.where(both, (unit(first) * unit(second)).sum(axis=-1), np.nan)


@dataclass(frozen=True)
class Probes:
    """What some rows are scored on, reduced so that scoring needs no model and no subsets.

    `covariance` is that of the subset indicators. `alignment[row]` is their covariance with the
    row's standardised drops, and NaN where the model is flat. `distances` are to the neighbours.
    """

    covariance: Floats
    alignment: Floats
    distances: Floats

    @classmethod
    def measure(cls, drops: Floats, outputs: Floats, subsets: Bools, distances: Floats) -> "Probes":
        """From each row's output, and its mean drop as each subset is removed."""
        centred = subsets - subsets.mean(axis=0)
        spread = drops.std(axis=1)
        spread[spread <= _FLAT * np.abs(outputs)] = np.nan
        alignment = (drops - drops.mean(axis=1, keepdims=True)) @ centred / spread[:, None]
        return cls(centred.T @ centred / len(subsets), alignment / len(subsets), distances)

    @classmethod
    def joined(cls, parts: Sequence["Probes"]) -> "Probes":
        """Probes of several batches of rows, all on the same subsets."""
        alignments, distances = [p.alignment for p in parts], [p.distances for p in parts]
        return cls(parts[0].covariance, np.vstack(alignments), np.vstack(distances))

    def __getitem__(self, rows: int | slice | np.ndarray) -> "Probes":
        return Probes(self.covariance, self.alignment[rows], self.distances[rows])

    def faithfulness(self, attributions: Floats) -> Floats:
        """Pearson's correlation of a subset's summed attribution with the drop that it causes."""
        scaled = unit(attributions)
        variance = ((scaled @ self.covariance) * scaled).sum(axis=-1)
        return np.clip(divide((scaled * self.alignment).sum(axis=-1), np.sqrt(variance)), -1, 1)

    def score(self, attributions: Floats) -> Floats:
        """The three measures of `attributions[..., neighbour, feature]`.

        Neighbour 0 is the row itself.
        """
        own = attributions[..., 0, :]
        steadiness = sensitivity(own, attributions[..., 1:, :], self.distances)
        return np.stack([self.faithfulness(own), steadiness, complexity(own)], axis=-1)


def deletion(
    values: ValueFunction,
    rows: pd.DataFrame,
    targets: Ints,
    attributions: Floats,
    tie_order: Floats,
) -> Floats:
    """The area over each row's deletion curve: its mean drop as features go, highest first."""
    n_features = attributions.shape[1]
    steps = np.linspace(0, n_features, min(n_features, _DELETION_STEPS) + 1)[1:].round()
    order = np.lexsort((np.broadcast_to(tie_order, attributions.shape), -attributions))
    drops = values.mean_drops(rows, targets, order.argsort(axis=1)[:, None] < steps[:, None])
    return np.where(attributions.any(axis=1), drops.mean(axis=1), np.nan)
