"""The measures of an explanation's quality."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Described:
    title: str
    meaning: str
    higher_is_better: bool = False


# Below this correlation an explanation accounts for under half of what removal does.
FAITHFUL = 0.7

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
