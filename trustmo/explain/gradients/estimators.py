"""Takes a scikit-learn model apart into its preprocessing steps and its weights."""

import numpy as np

from trustmo.core.types import EstimatorLike
from trustmo.explain.errors import NotApplicable
from trustmo.explain.gradients.heads import ACTIVATIONS, Affine, Network
from trustmo.explain.gradients.links import possible_links
from trustmo.explain.structure.encoder import dense
from trustmo.models.adapters.base import unwrapped
from trustmo.models.adapters.xgboost_model import XgboostBooster
from trustmo.models.model import OutputKind

_TREE_PACKAGES = {"catboost", "lightgbm", "xgboost"}
_SUPPORTED = "gradients need a linear model, a scikit-learn network or a PyTorch module"


def possible_networks(estimator: EstimatorLike, kind: OutputKind) -> list[Network]:
    """The estimator's weights under each link that it might use; none is verified yet."""
    name = type(estimator).__name__
    layers = read_layers(estimator)
    if not layers:
        raise NotApplicable(_why_no_weights(estimator))
    if kind == "decision":
        raise NotApplicable(f"{name} returns only labels, which have no gradient")
    # Where they saturate, these would pass for a sigmoid.
    if kind == "probability" and getattr(estimator, "loss", None) == "modified_huber":
        raise NotApplicable(f"{name} clips its probabilities under the modified Huber loss")
    activation = estimator.activation if len(layers) > 1 else "identity"
    links = possible_links(kind, layers[-1].weights.shape[1])
    return [Network(layers, activation, link) for link in links]


def read_layers(estimator: EstimatorLike) -> tuple[Affine, ...]:
    """None at all unless it is a linear model or one of scikit-learn's networks."""
    if hasattr(estimator, "coefs_") and getattr(estimator, "activation", None) in ACTIVATIONS:
        pairs = zip(estimator.coefs_, estimator.intercepts_, strict=True)
        return tuple(Affine(dense(weights), dense(bias)) for weights, bias in pairs)
    if hasattr(estimator, "coef_"):
        weights = np.atleast_2d(dense(estimator.coef_)).T
        bias = dense(getattr(estimator, "intercept_", 0.0)).ravel()
        if len(bias) in (1, weights.shape[1]):
            return (Affine(weights, bias),)
    return ()


def _why_no_weights(estimator: EstimatorLike) -> str:
    name = type(estimator).__name__
    if not hasattr(estimator, "predict"):
        return (
            "the model is a plain function, whose weights cannot be read; pass the fitted "
            "estimator itself if it is a linear model or a neural network"
        )
    if isinstance(estimator, XgboostBooster) and estimator.linear:
        return "the weights of a linear Booster are not read; pass its estimator"
    if _is_trees(estimator):
        return f"{name} is made of trees, whose output has no gradient"
    if hasattr(estimator, "kernel"):
        return f"{name} uses a kernel, and {_SUPPORTED}"
    return f"{name} has no weights that can be read: {_SUPPORTED}"


def _is_trees(estimator: EstimatorLike) -> bool:
    kind = type(unwrapped(estimator))
    if kind.__module__.partition(".")[0] in _TREE_PACKAGES or "GradientBoosting" in kind.__name__:
        return True
    members = getattr(estimator, "estimators_", [estimator])
    return all(hasattr(member, "tree_") for member in members)
