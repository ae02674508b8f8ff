"""Looks inside scikit-learn's Pipelines, searches and other wrappers."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from trustmo.core.types import EstimatorLike
from trustmo.models.adapters.base import comes_from


def flatten(model: EstimatorLike) -> list[Any]:
    """The fitted steps in order, without wrappers; the last is the final estimator."""
    from sklearn.frozen import FrozenEstimator
    from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
    from sklearn.pipeline import Pipeline

    if isinstance(model, FrozenEstimator):
        return flatten(model.estimator)
    if isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return flatten(getattr(model, "estimator_", model.estimator))
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps for part in flatten(step)]
    if hasattr(model, "best_estimator_"):
        return flatten(model.best_estimator_)
    # A resampler acts during fitting only.
    resampler = hasattr(model, "fit_resample") and not hasattr(model, "transform")
    return [] if model is None or isinstance(model, str) or resampler else [model]


def first_step(model: EstimatorLike) -> Any:
    """The part of a model that is handed X as it comes; of several such parts, the first."""
    return first_steps(model)[0]


def first_steps(model: EstimatorLike) -> list[Any]:
    """Each part of a model that is handed X as it comes. A vote or a stack has several."""
    if not comes_from(model, "sklearn"):
        return [model]
    from sklearn import ensemble, multiclass

    committees = (
        ensemble.VotingClassifier,
        ensemble.VotingRegressor,
        ensemble.StackingClassifier,
        ensemble.StackingRegressor,
        multiclass.OneVsRestClassifier,
    )
    step = next(iter(flatten(model)), model)
    members = [each.estimator for each in getattr(step, "calibrated_classifiers_", ())]
    if isinstance(step, committees):
        members = getattr(step, "estimators_", [])
    parts = [part for member in members for part in first_steps(member)] or [step]
    # A stack can pass X on to its final estimator too.
    return [*parts, step] if members and getattr(step, "passthrough", False) else parts


def scoring_each_class(model: EstimatorLike) -> Any:
    """The model, or a copy of it in which no support vector machine scores pairs of classes."""
    if not list(_pairwise_parts(model, set())):
        return model
    copy = deepcopy(model)
    for part in _pairwise_parts(copy, set()):
        # The setting is read when scores are asked for, and has no part in fitting.
        part.decision_function_shape = "ovr"
    return copy


def _pairwise_parts(part: EstimatorLike, seen: set[int]) -> Iterator[Any]:
    if id(part) in seen:
        return
    seen.add(id(part))
    if isinstance(part, list | tuple):
        inner = list(part)
    elif hasattr(part, "predict") and hasattr(part, "__dict__") and not isinstance(part, type):
        inner = list(vars(part).values())
        if vars(part).get("decision_function_shape") == "ovo":
            yield part
    else:
        return
    for each in inner:
        yield from _pairwise_parts(each, seen)


def encoder_levels(part: EstimatorLike, columns: list[str]) -> Iterator[tuple[str, Any]]:
    """Each column that an encoder takes, with the categories that it learnt."""
    columns = list(getattr(part, "feature_names_in_", columns))
    if hasattr(part, "categories_") and len(part.categories_) == len(columns):
        yield from zip(columns, part.categories_, strict=True)
    for _, step in getattr(part, "steps", ()):
        yield from encoder_levels(step, columns)
        if hasattr(step, "transformers_"):
            # It reorders the columns, so their names no longer follow them.
            break
    for _, step, _ in getattr(part, "transformers_", ()):
        yield from encoder_levels(step, [])
    for name in ("best_estimator_", "estimator_", "_preprocessor"):
        if (inner := getattr(part, name, None)) is not None:
            yield from encoder_levels(inner, columns)
    for calibrated in getattr(part, "calibrated_classifiers_", ())[:1]:
        yield from encoder_levels(calibrated.estimator, columns)
