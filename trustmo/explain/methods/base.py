"""What an explanation method declares."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.explain.context import ExplanationContext
from trustmo.measures.qualities import Described

# From rows, the explained column of the model's outputs and a seed, to rows × features.
Explain = Callable[[pd.DataFrame, int, int], Floats]


@dataclass(frozen=True, kw_only=True)
class Method(Described):
    """An explanation method, with the `title` and `meaning` that reports show.

    Attributes
    ----------
    name : str
        What users pass in `explainers`, in lower case.
    order : int
        Methods run and are listed from the lowest to the highest.
    varies_with_seed : bool
        If so, the method is rerun with other seeds to measure its diversity.
    build : callable or None
        Makes the explainer once for a comparison, or raises `NotApplicable` with the reason. The
        explainer is sent to other processes, so it keeps only what it needs of the context, and
        it calls any other library inside `foreign_code`.
    exact_form : callable
        The title and meaning of the closed form that the method takes on a model, or None.
    """

    name: str
    order: int
    varies_with_seed: bool
    build: Callable[[ExplanationContext], Explain] | None
    exact_form: Callable[[ExplanationContext], Described | None] = lambda context: None
