"""Exact gradients of linear models and neural networks, summed into the original columns."""

from trustmo.explain.gradients.build import differentiate
from trustmo.explain.gradients.errors import NotApplicable
from trustmo.explain.gradients.methods import Gradients

__all__ = ["Gradients", "NotApplicable", "differentiate"]
