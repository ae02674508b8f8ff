"""A model whose outputs are in the unit that is to be explained."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from trustmo.core.arrays import Floats
from trustmo.explain.structure.base import Output
from trustmo.explain.structure.encoding import pipeline_parts
from trustmo.models.adapters import BoosterAdapter
from trustmo.models.adapters.base import comes_from, unwrapped
from trustmo.models.adapters.scikit_learn import scoring_each_class
from trustmo.models.model import Model

_LIBRARIES = {"catboost", "imblearn", "lightgbm", "sklearn", "trustmo", "xgboost"}


@dataclass(frozen=True)
class LogOdds(Model):
    """On this scale a scorecard is additive.

    On the probability scale a column with a wide spread seems adverse even to those who are
    above its mean, because the curve is convex where people are declined.
    """

    for_zero: float = 1e-15

    @classmethod
    def of(cls, model: Model, seen: Floats) -> "LogOdds":
        """An exact 0, from a vote or a knock-out rule, counts as just under the least `seen`."""
        return cls(**vars(model), for_zero=seen[seen > 0].min(initial=0.02) / 2)

    def outputs(self, table: pd.DataFrame) -> Floats:
        return log_odds(super().outputs(table), self.for_zero)


def log_odds(shares: Floats, for_zero: float = float(np.finfo(float).tiny)) -> Floats:
    shares = np.where(shares > 0, shares, for_zero)
    return np.log(shares) - np.log(shares @ (1 - np.eye(shares.shape[1])))


def in_unit(model: Model, background: pd.DataFrame, output: Output | None) -> tuple[Model, str]:
    """The model with `outputs` as asked for, and their unit. Its `decisions` are not to be used.

    The margin is the model's own raw score if it has one, and else its probability's log-odds.
    """
    if output != "margin" or model.kind == "decision":
        return model, model.kind
    if model.kind == "score":
        return model, "margin"
    outputs, raw_score = model.outputs(background), _raw_score(model)
    if raw_score is None:
        return (
            (model, "value") if model.kind == "value" else (LogOdds.of(model, outputs), "log-odds")
        )
    function = partial(after, pipeline_parts(model)[0], raw_score)
    raw = replace(model, kind="score" if model.classes else "value", output_function=function)
    return raw, margin_unit(model, raw.outputs(background), outputs)


def margin_unit(model: Model, margins: Floats, outputs: Floats) -> str:
    """What to call a margin, going by how it gives the outputs."""
    if model.kind == "value" and np.allclose(margins, outputs, atol=1e-5 * np.abs(outputs).max()):
        return "value"
    binary = model.kind == "probability" and outputs.shape[1] == margins.shape[1] == 2
    return "log-odds" if binary and np.allclose(expit(margins), outputs, atol=1e-6) else "margin"


def _raw_score(model: Model) -> Callable[[Any], Any] | None:
    """The final estimator's method for its score before any link."""
    estimator = pipeline_parts(model)[1]
    scores = getattr(estimator, "decision_function", None) if model.classes else None
    # A subclass can change its predictions in a way that an inherited score knows nothing of.
    if foreign_packages(model) - {_package(scores)}:
        return None
    if comes_from(estimator, "xgboost"):
        if isinstance(estimator, BoosterAdapter):
            return partial(_xgboost_margin, estimator)
        return partial(estimator.predict, output_margin=True)
    if comes_from(estimator, "lightgbm"):
        return partial(unwrapped(estimator).predict, raw_score=True)
    if comes_from(estimator, "catboost"):
        return partial(unwrapped(estimator).predict, prediction_type="RawFormulaVal")
    if scores is not None:
        return scoring_each_class(estimator).decision_function
    if getattr(estimator, "loss", None) in ("poisson", "gamma"):
        return getattr(estimator, "_raw_predict", None)
    return getattr(estimator, "_linear_predictor", None)


def foreign_packages(model: Model) -> set[str]:
    """Whose code, beyond the known libraries', takes part in giving the model's outputs."""
    estimator, function = pipeline_parts(model)[1], model.output_function
    names = getattr(function, "__name__", ""), "decision_function"
    methods = [getattr(estimator, name) for name in names if hasattr(estimator, name)]
    # A Pipeline is read as its steps, but a subclass may do more than to run them.
    for kind in map(type, _pipelines(model.source)):
        methods += [getattr(kind, name) for name in (*names, "transform") if hasattr(kind, name)]
    return {_package(method) for method in [function, *methods]} - _LIBRARIES


def _pipelines(part: Any) -> Iterator[Any]:
    from sklearn.pipeline import Pipeline

    if isinstance(part, Pipeline):
        yield part
        inner = [step for _, step in part.steps]
    else:
        fields = getattr(part, "__dict__", {})
        inner = [fields[name] for name in ("best_estimator_", "estimator") if name in fields]
    for each in inner:
        yield from _pipelines(each)


def _package(function: Any) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]


def _xgboost_margin(adapter: Any, X: Any) -> Any:
    import xgboost

    rows = xgboost.DMatrix(X, enable_categorical=True)
    return adapter.booster.predict(rows, output_margin=True, iteration_range=(0, adapter.rounds))


def after(steps: tuple[Any, ...], function: Callable[[Any], Any], X: Any) -> Any:
    for step in steps:
        X = step.transform(X)
    return function(X)
