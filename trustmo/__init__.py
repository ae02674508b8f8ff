"""Audit trained models for fairness and for the quality of their explanations."""

from typing import TYPE_CHECKING

from trustmo.core.errors import InputError, InputTypeError, LimitError, ModelError, TrustmoError
from trustmo.core.lazy import lazy_names
from trustmo.core.version import __version__

if TYPE_CHECKING:
    from trustmo import datasets, ensemble, imbalance, optimize, plotting
    from trustmo.api.audit import audit
    from trustmo.api.changes import compare_audits
    from trustmo.api.chunks import audit_chunks
    from trustmo.api.comparison import compare_explainers
    from trustmo.api.predictions import audit_predictions
    from trustmo.api.reasons import reason_codes
    from trustmo.api.result import Audit, ExplainerComparison, load_audit
    from trustmo.core.adapters import OnnxModel, TorchModel
    from trustmo.ensemble.fair.classifier import FairEnsembleClassifier
    from trustmo.explain.mofae.explainer import MOFAE
    from trustmo.fairness.causal import CausalGraph
    from trustmo.policy.rules import Policy

__all__ = [
    "MOFAE",
    "Audit",
    "CausalGraph",
    "ExplainerComparison",
    "FairEnsembleClassifier",
    "InputError",
    "InputTypeError",
    "LimitError",
    "ModelError",
    "OnnxModel",
    "Policy",
    "TorchModel",
    "TrustmoError",
    "__version__",
    "audit",
    "audit_chunks",
    "audit_predictions",
    "compare_audits",
    "compare_explainers",
    "datasets",
    "ensemble",
    "imbalance",
    "load_audit",
    "optimize",
    "plotting",
    "reason_codes",
]
__getattr__ = lazy_names(
    __name__,
    {
        "Audit": "api.result",
        "CausalGraph": "fairness.causal",
        "ExplainerComparison": "api.result",
        "FairEnsembleClassifier": "ensemble.fair.classifier",
        "MOFAE": "explain.mofae.explainer",
        "OnnxModel": "core.adapters",
        "Policy": "policy.rules",
        "TorchModel": "core.adapters",
        "audit": "api.audit",
        "audit_chunks": "api.chunks",
        "audit_predictions": "api.predictions",
        "compare_audits": "api.changes",
        "compare_explainers": "api.comparison",
        "datasets": "datasets",
        "ensemble": "ensemble",
        "imbalance": "imbalance",
        "load_audit": "api.result",
        "optimize": "optimize",
        "plotting": "plotting",
        "reason_codes": "api.reasons",
    },
)


def __dir__() -> list[str]:
    return sorted(__all__)
