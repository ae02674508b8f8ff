"""Exact gradients of linear models and neural networks, summed into the original columns."""

from trustmo.explain.gradients.build import Gradients, differentiate

__all__ = ["Gradients", "differentiate"]
