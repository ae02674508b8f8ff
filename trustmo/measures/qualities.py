"""The measures of an explanation's quality."""

from dataclasses import dataclass

from trustmo.core.text import amount, number


@dataclass(frozen=True)
class Described:
    title: str
    meaning: str
    higher_is_better: bool = False


# Below this correlation an explanation accounts for under half of what removal does.
FAITHFUL = 0.7
# Attributions that change by less when the model is randomised keep a cosine of over 0.9.
LEAST_CHANGE = 0.1

OBJECTIVES = ("faithfulness", "sensitivity", "complexity")

QUALITIES = {
    "faithfulness": Described(
        "Faithfulness",
        "How well the attributions predict what happens to the output when features are removed: "
        "a correlation, 1 at best.",
        higher_is_better=True,
    ),
    "sensitivity": Described(
        "Sensitivity", "How much the explanation changes between similar rows, for their distance."
    ),
    "complexity": Described("Complexity", "The entropy of the attributions' sizes, in nats."),
    "effective_features": Described(
        "Effective features", "How many features the explanation really uses: exp(complexity)."
    ),
    "deletion": Described(
        "Deletion",
        "The mean fall in the output as features are removed, most supportive first. "
        "MOFAE does not optimise it, so it is an independent check.",
        higher_is_better=True,
    ),
}

_DIGITS = {"faithfulness": 3, "sensitivity": 3, "complexity": 2, "effective_features": 1}


def score_text(value: float, quality: str) -> str:
    """Deletion is in the output's units, so it has no fixed number of decimals."""
    if quality in _DIGITS:
        return number(value, _DIGITS[quality])
    return amount(value)
