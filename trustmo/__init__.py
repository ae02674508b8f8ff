"""Audit trained models for fairness and for the quality of their explanations."""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

from trustmo.core.errors import InputError, InputTypeError, LimitError, ModelError, TrustmoError
from trustmo.core.version import __version__

if TYPE_CHECKING:
    from trustmo import datasets
    from trustmo.api.audit import audit
    from trustmo.api.comparison import compare_explainers
    from trustmo.api.predictions import audit_predictions
    from trustmo.api.reasons import reason_codes
    from trustmo.api.result import Audit, ExplainerComparison, load_audit
    from trustmo.core.adapters import OnnxModel, TorchModel
    from trustmo.explain.mofae.explainer import MOFAE
    from trustmo.fairness.causal import CausalGraph

# Loaded on first use, so that importing trustmo does not pay for scikit-learn or pymoo.
_HOMES = {
    "Audit": "trustmo.api.result",
    "CausalGraph": "trustmo.fairness.causal",
    "ExplainerComparison": "trustmo.api.result",
    "MOFAE": "trustmo.explain.mofae.explainer",
    "OnnxModel": "trustmo.core.adapters",
    "TorchModel": "trustmo.core.adapters",
    "audit": "trustmo.api.audit",
    "audit_predictions": "trustmo.api.predictions",
    "compare_explainers": "trustmo.api.comparison",
    "load_audit": "trustmo.api.result",
    "reason_codes": "trustmo.api.reasons",
}
_SUBPACKAGES = ("datasets", "optimize")

__all__ = [
    "MOFAE",
    "Audit",
    "CausalGraph",
    "ExplainerComparison",
    "InputError",
    "InputTypeError",
    "LimitError",
    "ModelError",
    "OnnxModel",
    "TorchModel",
    "TrustmoError",
    "__version__",
    "audit",
    "audit_predictions",
    "compare_explainers",
    "datasets",
    "load_audit",
    "reason_codes",
]


def __getattr__(name: str) -> Any:
    # Several dependencies add warning filters when they are first imported.
    with warnings.catch_warnings():
        if name in _SUBPACKAGES:
            return import_module(f"trustmo.{name}")
        if name in _HOMES:
            globals()[name] = getattr(import_module(_HOMES[name]), name)
            return globals()[name]
    raise AttributeError(f"module 'trustmo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
