"""Audit trained models for fairness and for the quality of their explanations."""

from typing import TYPE_CHECKING

from trustmo import moved
from trustmo.core.errors import InputError, InputTypeError, LimitError, ModelError, TrustmoError
from trustmo.core.lazy import lazy_names
from trustmo.core.version import __version__

if TYPE_CHECKING:
    from trustmo import datasets, ensemble, imbalance, optimize, plotting
    from trustmo.auditing.audit import audit
    from trustmo.auditing.changes import compare_audits
    from trustmo.auditing.chunks import audit_chunks
    from trustmo.auditing.comparison import compare_explainers
    from trustmo.auditing.predictions import audit_predictions
    from trustmo.auditing.reasons import reason_codes
    from trustmo.auditing.result import Audit, ExplainerComparison, load_audit
    from trustmo.ensemble.fair.classifier import FairEnsembleClassifier
    from trustmo.explain.mofae.explainer import MOFAE
    from trustmo.fairness.causal import CausalGraph
    from trustmo.models.adapters import OnnxModel, TorchModel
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
        "Audit": "auditing.result",
        "CausalGraph": "fairness.causal",
        "ExplainerComparison": "auditing.result",
        "FairEnsembleClassifier": "ensemble.fair.classifier",
        "MOFAE": "explain.mofae.explainer",
        "OnnxModel": "models.adapters",
        "Policy": "policy.rules",
        "TorchModel": "models.adapters",
        "audit": "auditing.audit",
        "audit_chunks": "auditing.chunks",
        "audit_predictions": "auditing.predictions",
        "compare_audits": "auditing.changes",
        "compare_explainers": "auditing.comparison",
        "datasets": "datasets",
        "ensemble": "ensemble",
        "imbalance": "imbalance",
        "load_audit": "auditing.result",
        "optimize": "optimize",
        "plotting": "plotting",
        "reason_codes": "auditing.reasons",
    },
)
moved.install()


def __dir__() -> list[str]:
    return sorted(__all__)
