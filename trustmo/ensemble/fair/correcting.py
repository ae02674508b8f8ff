"""Members that add a correction to another model's logit, which is their last input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit
from scipy.stats import qmc

from trustmo.core.arrays import Floats, Ints
from trustmo.ensemble.fair.grouped import GroupedRows
from trustmo.ensemble.fair.measures import RATES
from trustmo.ensemble.networks import Networks, Training
from trustmo.optimize.runner import Generation

# Rates that are linear in the decisions, by what a selected row of each true class adds.
_SIGNS = {
    "selection_rate": (1, 1),
    "true_positive_rate": (0, 1),
    "false_negative_rate": (0, 1),
    "false_positive_rate": (1, 0),
    "error_rate": (1, -1),
    "accuracy": (1, -1),
}
# The logit is divided by this as an input, to be of the size of the others.
LOGIT_SCALE = 3.0
_SMOOTHING = 0.5  # The width, in logits, of the smooth step that stands in for a decision.
_SHRINKAGE = 2e-4  # A slight pull towards no correction.
_STRONGEST = 0.985  # A pressure p weighs p / (1 − p), which must stay finite.
_FIRST_STEPS, _LATER_STEPS, _BATCH = 400, 60, 512


@dataclass(frozen=True)
class CorrectingTrainer:
    """Trains on a smooth error plus squared gaps.

    After its weights, a member has a gene for each gap that can be trained on, which sets how
    hard it presses that gap: from 0 or less, not at all, to 1. Those genes evolve too.
    """

    networks: Networks
    inputs: Floats
    grouped: GroupedRows
    objectives: Sequence[str]
    learning_rate: float
    rng: np.random.Generator

    @property
    def mutation(self) -> Floats:
        return np.repeat([0.002, 0.15], [self.networks.size, len(self._gaps)])

    def first_population(self, size: int) -> Floats:
        # One start for all keeps their hidden units aligned, so that crossover makes sense.
        start = self.networks.fresh(1, self.rng)
        self.networks.layers(start)[1][:] = 0
        count = len(self._gaps)
        pressures = (
            qmc.LatinHypercube(count, seed=self.rng).random(size) if count else np.empty((size, 0))
        )
        # Most members press one gap alone, since a limit is usually set on one.
        for gap in range(count) if count > 1 else ():
            alone = pressures[gap :: count + 1]
            alone[:] = np.outer(np.linspace(1, 0, len(alone), endpoint=False), np.eye(count)[gap])
        genes = np.hstack([np.repeat(start, size, axis=0), pressures])
        genes[1:] = self._trained(genes[1:], _FIRST_STEPS, self.learning_rate)
        # The first member is the model as it stands.
        genes[0, self.networks.size :] = 0
        return genes

    def improve(self, children: Floats, parents: Generation) -> Floats:
        return self._trained(children, _LATER_STEPS, self.learning_rate / 2)

    @cached_property
    def _gaps(self) -> list[tuple[Floats, Floats]]:
        """For each objective, its gaps as `slopes @ selected shares + offsets`, over the slots."""
        counts = np.bincount(self.grouped.slots, minlength=2 * self.grouped.n_cells)
        shares = counts / len(self.inputs)
        found = []
        for name in self.objectives:
            rates = [_SIGNS[rate] for rate in RATES.get(name, ()) if rate in _SIGNS]
            parts = [
                _deviations(signs, inside, shares)
                for signs in rates
                for inside in self.grouped.partitions.values()
            ]
            if name == "class_recall":
                sizes = np.maximum(shares.reshape(-1, 2).sum(axis=0), 1e-9)
                parts = [(np.tile(0.5 / sizes, (1, self.grouped.n_cells)), np.array([-0.5]))]
            if parts:
                slopes, offsets = zip(*parts, strict=True)
                found.append((np.vstack(slopes), np.concatenate(offsets)))
        return found

    def _trained(self, genes: Floats, steps: int, learning_rate: float) -> Floats:
        if not self._gaps:
            return genes + self.rng.normal(size=genes.shape) * 0.02
        slopes, offsets = (np.concatenate(part) for part in zip(*self._gaps, strict=True))
        pressure = np.clip(genes[:, self.networks.size :], 0, _STRONGEST)
        weights = np.repeat(pressure / (1 - pressure), [len(s) for s, _ in self._gaps], axis=1)
        logits = LOGIT_SCALE * self.inputs[:, -1]
        # The model's probability stands in for the outcome, whose noise a member would overfit.
        cost = 1 - 2 * expit(logits)

        def gaps_of(decisions: np.ndarray, grouped: GroupedRows) -> Floats:
            return grouped.sums(decisions).reshape(len(genes), -1) / len(grouped.truth) @ slopes.T

        # A batch shows how the gaps have moved since the start far better than where they are.
        start = self.networks.outputs(genes, self.inputs)[:, 0] + logits > 0
        anchor, moved = gaps_of(start, self.grouped) + offsets, np.zeros_like(weights)

        def gradient(outputs: Floats, rows: Ints) -> Floats:
            scores, grouped = outputs[:, 0] + logits[rows], self.grouped[rows]
            change = np.subtract(scores > 0, start[:, rows], dtype=np.float32)
            moved[:] += 0.3 * (gaps_of(change, grouped) - moved)
            price = (2 * weights * (anchor + moved) @ slopes)[:, grouped.slots]
            smooth = expit(scores / _SMOOTHING)
            pull = (cost[rows] + price) * smooth * (1 - smooth) / _SMOOTHING
            return pull[:, None] + 2 * _SHRINKAGE * outputs

        epochs = math.ceil(steps / math.ceil(len(logits) / _BATCH))
        plan = Training(epochs, _BATCH, learning_rate, weight_decay=2 / len(logits) / 10)
        return self.networks.trained(genes, self.inputs, gradient, plan, self.rng)


def _deviations(
    signs: tuple[int, int], inside: np.ndarray, shares: Floats
) -> tuple[Floats, Floats]:
    """Each group's rate less the groups' mean, scaled so that for two the squares sum to gap²."""
    signed = np.kron(inside, signs)
    sizes = np.abs(signed) @ shares
    slopes = signed[sizes > 0] / sizes[sizes > 0, None]
    slopes = np.column_stack([slopes, np.maximum(-slopes, 0) @ shares])
    centred = np.sqrt(2) * (slopes - slopes.sum(axis=0) / max(len(slopes), 1))
    return centred[:, :-1], centred[:, -1]
