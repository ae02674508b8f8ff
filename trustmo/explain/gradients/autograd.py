"""A PyTorch module as a head, differentiated by autograd."""

from dataclasses import dataclass, replace

import numpy as np

from trustmo.core.arrays import Floats
from trustmo.explain.errors import NotApplicable
from trustmo.explain.gradients.heads import Affine
from trustmo.explain.gradients.links import Link, module_links
from trustmo.models.adapters import TorchModel
from trustmo.models.model import OutputKind


@dataclass(frozen=True)
class Autograd:
    model: TorchModel
    link: Link
    first: Affine | None = None

    @property
    def width(self) -> int:
        return max((max(p.shape, default=1) for p in self.model.module.parameters()), default=1)

    def takes(self, n_inputs: int) -> bool:
        return self.first is None or len(self.first.weights) == n_inputs

    def after(self, step: Affine) -> "Autograd":
        return replace(self, first=step)

    def forward(self, z: Floats) -> Floats:
        return self.link.apply(self.model.forward(self.first(z) if self.first else z))

    def backward(self, z: Floats, target: int) -> Floats:
        inputs = self.first(z) if self.first else z
        slope = self.link.slope(self.model.forward(inputs), target)
        try:
            gradient = self.model.backward(inputs, slope)
        except RuntimeError as error:
            raise NotApplicable(f"autograd cannot differentiate the module: {error}") from error
        return gradient @ self.first.weights.T if self.first else np.asarray(gradient)


def possible_modules(model: TorchModel, kind: OutputKind) -> list[Autograd]:
    if kind == "decision":
        raise NotApplicable("the module returns only labels, which have no gradient")
    return [Autograd(model, link) for link in module_links(kind)]
