"""Every baseline behind one interface, and the choice of which to run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError, InputTypeError
from trustmo.core.hashing import row_hashes
from trustmo.core.seeds import stream
from trustmo.core.text import folded
from trustmo.core.validation import unknown_name
from trustmo.explain.baselines.custom import CustomExplainer
from trustmo.explain.baselines.kernel_shap import KernelShap
from trustmo.explain.baselines.tabular_lime import TabularLime
from trustmo.explain.context import ExplanationContext
from trustmo.explain.gradients import Gradients, NotApplicable, differentiate
from trustmo.explain.methods import METHODS

# From rows, the explained column of the model's outputs and a seed, to rows × features.
Explain = Callable[[pd.DataFrame, int, int], Floats]

_DETERMINISTIC = ("gradient", "gradient_x_input", "integrated_gradients")
_GRADIENT_METHODS = (*_DETERMINISTIC, "smoothgrad")


@dataclass(frozen=True)
class Lineup:
    """`inapplicable` gives the reason for each method that cannot run on this model."""

    names: tuple[str, ...]
    baselines: dict[str, Explain] = field(default_factory=dict)
    inapplicable: dict[str, str] = field(default_factory=dict)

    @property
    def rivals(self) -> list[str]:
        """The baselines that are real explanations."""
        return [name for name in self.baselines if name != "random"]

    def varies(self, name: str) -> bool:
        return name not in _DETERMINISTIC


def requested(explainers: Any) -> dict[str, Callable[..., Any] | None] | None:
    """Each name with the user's function, or with None for one of ours. None is the default."""
    if explainers is None:
        return None
    single = isinstance(explainers, str | Mapping) or callable(explainers)
    if not single and not isinstance(explainers, list | tuple):
        raise InputTypeError(f"explainers must be a list of names, but got {explainers!r:.60}.")
    chosen: dict[str, Callable[..., Any] | None] = {}
    for item in [explainers] if single else explainers:
        if isinstance(item, str):
            if folded(item) not in METHODS:
                raise unknown_name("explainer", item, METHODS)
            chosen[folded(item)] = None
            continue
        own = getattr(item, "__name__", type(item).__name__).replace("<lambda>", "custom")
        for name, function in item.items() if isinstance(item, Mapping) else [(own, item)]:
            if not callable(function) or not isinstance(name, str):
                raise InputTypeError(
                    "An explainer must be a name, a function or {name: function}, "
                    f"but got {item!r:.80}."
                )
            if folded(name) in METHODS or name in chosen:
                raise InputError(
                    f"The explainer name {name!r} is taken. Give another, as {{name: function}}."
                )
            chosen[name] = function
    return chosen


def line_up(
    chosen: Mapping[str, Callable[..., Any] | None] | None, context: ExplanationContext
) -> Lineup:
    wanted = dict.fromkeys(METHODS) if chosen is None else {**chosen, "random": None}
    makers: dict[str, Callable[[ExplanationContext], Explain]] = {
        "shap": KernelShap,
        "lime": TabularLime,
        "random": lambda _: _noise,
    }
    baselines: dict[str, Explain] = {}
    inapplicable = {}
    if by_gradient := [name for name in wanted if name in _GRADIENT_METHODS]:
        try:
            gradients = differentiate(context.model, context.data)
            for name in by_gradient:
                baselines[name] = partial(_by_gradient, name, gradients, context.background)
        except NotApplicable as reason:
            inapplicable = dict.fromkeys(by_gradient, str(reason))
    for name, function in wanted.items():
        if function is not None:
            baselines[name] = CustomExplainer(name, function, context)
        elif name in makers:
            baselines[name] = makers[name](context)
    # A method that was asked for keeps its row in the scores, to say why it has none.
    names = tuple(name for name in wanted if chosen is not None or name not in inapplicable)
    return Lineup(
        names, {name: baselines[name] for name in names if name in baselines}, inapplicable
    )


def _by_gradient(
    name: str,
    gradients: Gradients,
    background: pd.DataFrame,
    rows: pd.DataFrame,
    target: int,
    seed: int,
) -> Floats:
    extra = {"integrated_gradients": [background], "smoothgrad": [seed]}.get(name, [])
    return getattr(gradients, name)(rows, target, *extra)


def _noise(rows: pd.DataFrame, target: int, seed: int) -> Floats:
    """Seeded by each row's values, so that it is a function of the row like any explainer."""
    keys = row_hashes(rows).tolist()
    return np.array([stream(seed, "noise", key).normal(size=rows.shape[1]) for key in keys])
