"""Estimators for rare classes, in tables and in streams."""

from typing import TYPE_CHECKING

from trustmo.core.lazy import lazy_names

if TYPE_CHECKING:
    from trustmo.imbalance.adaboost_nc import AdaBoostNCClassifier
    from trustmo.imbalance.dynamic_sampling import DySClassifier
    from trustmo.imbalance.genetic_programming import GeneticProgrammingClassifier
    from trustmo.imbalance.genetic_sampling import GeneticSamplingClassifier
    from trustmo.imbalance.streams.bagging import OnlineBaggingClassifier
    from trustmo.imbalance.streams.detector import ImbalanceDetector, prequential_scores

__all__ = [
    "AdaBoostNCClassifier",
    "DySClassifier",
    "GeneticProgrammingClassifier",
    "GeneticSamplingClassifier",
    "ImbalanceDetector",
    "OnlineBaggingClassifier",
    "prequential_scores",
]
__getattr__ = lazy_names(
    __name__,
    {
        "AdaBoostNCClassifier": "adaboost_nc",
        "DySClassifier": "dynamic_sampling",
        "GeneticProgrammingClassifier": "genetic_programming",
        "GeneticSamplingClassifier": "genetic_sampling",
        "ImbalanceDetector": "streams.detector",
        "OnlineBaggingClassifier": "streams.bagging",
        "prequential_scores": "streams.detector",
    },
)


def __dir__() -> list[str]:
    return sorted(__all__)
