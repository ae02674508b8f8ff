"""The differentiable part of a model: from its encoded input z to its outputs."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.special import expit

from trustmo.core.arrays import Floats
from trustmo.explain.gradients.links import Link

# Each activation, and its derivative in terms of its own result.
ACTIVATIONS = {
    "identity": (lambda a: a, lambda h: 1.0),
    "logistic": (expit, lambda h: h * (1 - h)),
    "tanh": (np.tanh, lambda h: 1 - h * h),
    "relu": (lambda a: np.maximum(a, 0, out=a), lambda h: h > 0),
}


class Head(Protocol):
    @property
    def width(self) -> int:
        """The size of the widest layer, input included, from which batches are sized."""

    def takes(self, n_inputs: int) -> bool: ...

    def after(self, step: "Affine") -> "Head":
        """The head that applies `step` first."""

    def forward(self, z: Floats) -> Floats:
        """The outputs, in the columns of `Model.outputs`."""

    def backward(self, z: Floats, target: int) -> Floats:
        """The vector-Jacobian product that picks one output: its gradient at each row of z."""


@dataclass(frozen=True)
class Affine:
    weights: Floats
    bias: Floats

    def __call__(self, z: Floats) -> Floats:
        result = z @ self.weights
        result += self.bias
        return result


@dataclass(frozen=True)
class Network:
    """Dense layers, then a link. A linear model is a network of one layer."""

    layers: tuple[Affine, ...]
    activation: str
    link: Link

    @property
    def width(self) -> int:
        return max(max(layer.weights.shape) for layer in self.layers)

    def takes(self, n_inputs: int) -> bool:
        return len(self.layers[0].weights) == n_inputs

    def after(self, step: Affine) -> "Network":
        first, *rest = self.layers
        folded = Affine(step.weights @ first.weights, first(step.bias))
        return replace(self, layers=(folded, *rest))

    def forward(self, z: Floats) -> Floats:
        return self.link.apply(self.layers[-1](self._layer_inputs(z)[-1]))

    def backward(self, z: Floats, target: int) -> Floats:
        derivative = ACTIVATIONS[self.activation][1]
        inputs = self._layer_inputs(z)
        slope = self.link.slope(self.layers[-1](inputs[-1]), target)
        for layer, hidden in zip(self.layers[:0:-1], inputs[:0:-1], strict=True):
            slope = slope @ layer.weights.T
            slope *= derivative(hidden)
        return slope @ self.layers[0].weights.T

    def _layer_inputs(self, z: Floats) -> list[Floats]:
        activate = ACTIVATIONS[self.activation][0]
        inputs = [z]
        for layer in self.layers[:-1]:
            inputs.append(activate(layer(inputs[-1])))
        return inputs
