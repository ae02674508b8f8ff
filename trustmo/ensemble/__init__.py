"""Multi-objective ensembles, as scikit-learn estimators."""

from typing import TYPE_CHECKING

from trustmo.core.lazy import lazy_names

if TYPE_CHECKING:
    from trustmo.ensemble.fair.classifier import FairEnsembleClassifier

__all__ = ["FairEnsembleClassifier"]
__getattr__ = lazy_names(__name__, {"FairEnsembleClassifier": "fair.classifier"})


def __dir__() -> list[str]:
    return sorted(__all__)
