"""The explanation methods and quality measures, each named and described once."""

from trustmo.measures.qualities import Described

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

ENCODINGS = ("recipe", "vector")


def method_title(method: str) -> str:
    """A user's own explainer goes by the name that it was given."""
    return METHODS[method].title if method in METHODS else method
