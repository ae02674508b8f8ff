"""A population of small networks, run and trained all at once.

Arrays are `[member, unit, row]`. A member's genes are its weights; any further genes pass through.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trustmo.core.arrays import Floats, Ints

# From a batch's raw outputs and its rows, the gradient of the loss in those outputs.
LossGradient = Callable[[Floats, Ints], Floats]
_NUMBERS_AT_ONCE = 2_000_000  # This bounds a batch's hidden layer to 16 MB.


@dataclass(frozen=True)
class Training:
    """Adam with a rate that falls to 0, or, given a `momentum`, plain SGD at a fixed rate."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    momentum: float | None = None


@dataclass(frozen=True)
class Networks:
    """One hidden ReLU layer. Inputs are `[row, input]`, or `[member, row, input]`."""

    n_inputs: int
    n_hidden: int
    n_outputs: int = 1

    @property
    def n_weights(self) -> int:
        """The biases come after this many genes."""
        return self.n_hidden * (self.n_inputs + self.n_outputs)

    @property
    def size(self) -> int:
        return self.n_weights + self.n_hidden + self.n_outputs

    def layers(self, genes: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Views of both layers' weights, then of their biases."""
        count, hidden, cut = len(genes), self.n_hidden, self.n_hidden * self.n_inputs
        return (
            genes[:, :cut].reshape(count, hidden, -1),
            genes[:, cut : self.n_weights].reshape(count, -1, hidden),
            genes[:, self.n_weights : self.n_weights + hidden, None],
            genes[:, self.n_weights + hidden : self.size, None],
        )

    def fresh(self, count: int, rng: np.random.Generator) -> Floats:
        """Weights uniform within 1/√fan-in, and biases of 0."""
        genes = np.zeros((count, self.size))
        for weights in self.layers(genes)[:2]:
            weights[:] = rng.uniform(-1, 1, weights.shape) / np.sqrt(weights.shape[-1])
        return genes

    def outputs(self, genes: Floats, inputs: Floats) -> Floats:
        """In the inputs' precision."""
        genes = genes.astype(inputs.dtype, copy=False)
        step = max(1, _NUMBERS_AT_ONCE // (len(genes) * self.n_hidden))
        parts = [self.forward(genes, inputs[i : i + step])[1] for i in range(0, len(inputs), step)]
        return np.concatenate(parts, axis=-1)

    def forward(self, genes: Floats, inputs: Floats) -> tuple[Floats, Floats]:
        first, second, hidden_bias, bias = self.layers(genes)
        if inputs.ndim == 2:
            flat = first.reshape(-1, self.n_inputs) @ inputs.T
            hidden = flat.reshape(len(genes), self.n_hidden, -1)
        else:
            hidden = first @ inputs.mT
        hidden += hidden_bias
        np.maximum(hidden, 0, out=hidden)
        return hidden, second @ hidden + bias

    def gradient(self, genes: Floats, inputs: Floats, hidden: Floats, d_loss: Floats) -> Floats:
        second = self.layers(genes)[1].mT
        back = second * d_loss if self.n_outputs == 1 else second @ d_loss
        back *= hidden > 0
        first = back.reshape(-1, len(inputs)) @ inputs if inputs.ndim == 2 else back @ inputs
        parts = first, d_loss @ hidden.mT, back.sum(axis=-1), d_loss.sum(axis=-1)
        return np.hstack([part.reshape(len(genes), -1) for part in parts])

    def trained(
        self,
        genes: Floats,
        inputs: Floats,
        d_loss: LossGradient,
        plan: Training,
        rng: np.random.Generator,
    ) -> Floats:
        """`d_loss` is for each row's own loss; the mean over a batch is taken here."""
        inputs = inputs.astype(np.float32, copy=False)
        weights = genes[:, : self.size].astype(np.float32)
        speed, squares = np.zeros_like(weights), np.zeros_like(weights)
        n_rows = inputs.shape[-2]
        n_batches = math.ceil(n_rows / plan.batch_size)
        n_steps = plan.epochs * n_batches
        batches = (
            rows
            for _ in range(plan.epochs)
            for rows in np.array_split(rng.permutation(n_rows), n_batches)
        )
        for step, rows in enumerate(batches, 1):
            batch = inputs[..., rows, :]
            hidden, outputs = self.forward(weights, batch)
            d_mean = (d_loss(outputs, rows) / len(rows)).astype(np.float32, copy=False)
            gradient = self.gradient(weights, batch, hidden, d_mean)
            gradient += plan.weight_decay * weights
            if plan.momentum is not None:
                speed = plan.momentum * speed + gradient
                weights -= plan.learning_rate * speed
                continue
            speed += 0.1 * (gradient - speed)
            squares += 0.01 * (gradient**2 - squares)
            rate = plan.learning_rate * (1 - (step - 1) / n_steps)
            corrected_rate = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            weights -= corrected_rate * speed / (np.sqrt(squares) + 1e-8)
        return np.hstack([weights, genes[:, self.size :]], dtype=float)
