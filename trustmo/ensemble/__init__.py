"""Multi-objective ensembles, as scikit-learn estimators."""

from typing import TYPE_CHECKING

from trustmo.core.lazy import lazy_names

if TYPE_CHECKING:
    from trustmo.ensemble.combining import combine
    from trustmo.ensemble.disagreement import diversity
    from trustmo.ensemble.effort import effort_scores
    from trustmo.ensemble.fair.classifier import FairEnsembleClassifier
    from trustmo.ensemble.negative_correlation import (
        NegativeCorrelationClassifier,
        NegativeCorrelationRegressor,
    )
    from trustmo.ensemble.pareto import ParetoEnsembleClassifier, ParetoEnsembleRegressor
    from trustmo.ensemble.two_stage import TwoStageEnsembleClassifier

__all__ = [
    "FairEnsembleClassifier",
    "NegativeCorrelationClassifier",
    "NegativeCorrelationRegressor",
    "ParetoEnsembleClassifier",
    "ParetoEnsembleRegressor",
    "TwoStageEnsembleClassifier",
    "combine",
    "diversity",
    "effort_scores",
]
__getattr__ = lazy_names(
    __name__,
    {
        "FairEnsembleClassifier": "fair.classifier",
        "NegativeCorrelationClassifier": "negative_correlation",
        "NegativeCorrelationRegressor": "negative_correlation",
        "ParetoEnsembleClassifier": "pareto",
        "ParetoEnsembleRegressor": "pareto",
        "TwoStageEnsembleClassifier": "two_stage",
        "combine": "combining",
        "diversity": "disagreement",
        "effort_scores": "effort",
    },
)


def __dir__() -> list[str]:
    return sorted(__all__)
