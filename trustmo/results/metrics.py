"""Each fairness metric's name, meaning and direction, declared once."""

from dataclasses import dataclass
from typing import Literal

Direction = Literal["higher", "lower"]


@dataclass(frozen=True)
class Metric:
    """A quantity that is measured for each group.

    `better` is the direction in which a group is better treated, or None for a metric that is
    not compared. With `follows_favorable`, it holds when the positive class is the favourable
    one and flips otherwise: a mistake in a person's favour does that person no harm.
    A rate names the confusion-matrix cells that it adds up above and below the line.
    """

    name: str
    title: str
    meaning: str
    better: Direction | None = None
    follows_favorable: bool = False
    above: tuple[str, ...] = ()
    below: tuple[str, ...] = ()
    lacking: str = "no rows with a known outcome"
    for_each_class: bool = True
    is_share: bool = True

    def higher_is_better(self, positive_is_favorable: bool) -> bool:
        return (self.better == "higher") == (positive_is_favorable or not self.follows_favorable)


_LABELLED = ("tp", "fp", "fn", "tn")

_METRICS = [
    Metric(
        "selection_rate",
        "Selection rate",
        "Share of people who are given {favorable}.",
        "higher",
        above=("selected",),
        below=("rows",),
        lacking="no rows",
    ),
    Metric(
        "true_positive_rate",
        "True positive rate",
        "Of those who truly are {positive}, the share predicted so.",
        "higher",
        follows_favorable=True,
        above=("tp",),
        below=("tp", "fn"),
        lacking="no positives",
    ),
    Metric(
        "false_positive_rate",
        "False positive rate",
        "Of those who truly are not {positive}, the share predicted so anyway.",
        "higher",
        follows_favorable=True,
        above=("fp",),
        below=("fp", "tn"),
        lacking="no negatives",
    ),
    Metric(
        "precision",
        "Precision",
        "Of those predicted {positive}, the share who truly are.",
        "lower",
        follows_favorable=True,
        above=("tp",),
        below=("tp", "fp"),
        lacking="no predicted positives",
    ),
    Metric(
        "false_negative_rate",
        "False negative rate",
        "Of those who truly are {positive}, the share that the model misses.",
        "lower",
        follows_favorable=True,
        above=("fn",),
        below=("tp", "fn"),
        lacking="no positives",
    ),
    Metric(
        "true_negative_rate",
        "True negative rate",
        "Of those who truly are not {positive}, the share predicted not to be.",
        "lower",
        follows_favorable=True,
        above=("tn",),
        below=("fp", "tn"),
        lacking="no negatives",
    ),
    Metric(
        "negative_predictive_value",
        "Negative predictive value",
        "Of those not predicted {positive}, the share who truly are not.",
        "higher",
        follows_favorable=True,
        above=("tn",),
        below=("tn", "fn"),
        lacking="no predicted negatives",
    ),
    Metric(
        "false_discovery_rate",
        "False discovery rate",
        "Of those predicted {positive}, the share who truly are not.",
        "higher",
        follows_favorable=True,
        above=("fp",),
        below=("tp", "fp"),
        lacking="no predicted positives",
    ),
    Metric(
        "false_omission_rate",
        "False omission rate",
        "Of those not predicted {positive}, the share who truly are.",
        "lower",
        follows_favorable=True,
        above=("fn",),
        below=("tn", "fn"),
        lacking="no predicted negatives",
    ),
    Metric(
        "accuracy",
        "Accuracy",
        "Share of predictions that are right.",
        "higher",
        above=("right",),
        below=_LABELLED,
        for_each_class=False,
    ),
    Metric(
        "error_rate",
        "Error rate",
        "Share of predictions that are wrong.",
        "lower",
        above=("wrong",),
        below=_LABELLED,
        for_each_class=False,
    ),
    Metric(
        "base_rate",
        "Base rate",
        "Share of people who truly are {positive}, whatever the model says.",
        above=("tp", "fn"),
        below=_LABELLED,
    ),
    Metric("f1", "F1", "Harmonic mean of precision and true positive rate.", is_share=False),
    Metric(
        "balanced_accuracy",
        "Balanced accuracy",
        "Mean of the classes' recalls.",
        for_each_class=False,
    ),
    Metric(
        "g_mean",
        "G-mean",
        "Geometric mean of the classes' recalls; 0 if any class is never found.",
        for_each_class=False,
    ),
]

METRICS = {metric.name: metric for metric in _METRICS}


@dataclass(frozen=True)
class Criterion:
    """A definition of fairness: the metrics that it asks to be equal across groups."""

    name: str
    title: str
    meaning: str
    metrics: tuple[str, ...]


CRITERIA = (
    Criterion(
        "demographic_parity",
        "Demographic parity",
        "Groups are selected equally often.",
        ("selection_rate",),
    ),
    Criterion(
        "equal_opportunity",
        "Equal opportunity",
        "True positives are found equally often.",
        ("true_positive_rate",),
    ),
    Criterion(
        "equalized_odds",
        "Equalised odds",
        "True and false positive rates are both equal.",
        ("true_positive_rate", "false_positive_rate"),
    ),
    Criterion(
        "predictive_parity",
        "Predictive parity",
        "A positive prediction is right equally often.",
        ("precision",),
    ),
)
