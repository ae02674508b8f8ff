"""Multi-objective ensembles, as scikit-learn estimators."""

from typing import TYPE_CHECKING

from trustmo.core.lazy import lazy_names

if TYPE_CHECKING:
    from trustmo.ensemble.fair.classifier import FairEnsembleClassifier
    from trustmo.ensemble.two_stage import TwoStageEnsembleClassifier

__all__ = ["FairEnsembleClassifier", "TwoStageEnsembleClassifier"]
__getattr__ = lazy_names(
    __name__,
    {"FairEnsembleClassifier": "fair.classifier", "TwoStageEnsembleClassifier": "two_stage"},
)


def __dir__() -> list[str]:
    return sorted(__all__)
