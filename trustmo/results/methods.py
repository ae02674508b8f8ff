"""The explanation methods and quality measures, each named and described once."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Described:
    title: str
    meaning: str
    higher_is_better: bool = False


METHODS = {
    "mofae": Described(
        "MOFAE", "A recipe evolved to be faithful, steady and short at the same time."
    ),
    "shap": Described("SHAP", "Shapley values, estimated by KernelSHAP."),
    "lime": Described("LIME", "A linear model fitted to random changes of the row."),
    "gradient": Described("Gradient", "The slope of the output at the row."),
    "gradient_x_input": Described("Gradient × Input", "The slope times the model's input."),
    "integrated_gradients": Described(
        "Integrated Gradients", "Slopes summed along the path from each background row."
    ),
    "smoothgrad": Described("SmoothGrad", "The slope averaged over noisy copies of the row."),
    "random": Described("Random", "Noise: the floor that any method must clear."),
}

# Below this correlation an explanation accounts for under half of what removal does.
FAITHFUL = 0.7
ENCODINGS = ("recipe", "vector")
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


def method_title(method: str) -> str:
    """A user's own explainer goes by the name that it was given."""
    return METHODS[method].title if method in METHODS else method
