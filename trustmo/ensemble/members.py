"""Each member's outputs, from trustmo's ensembles, scikit-learn's, or a list of models."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputTypeError, ModelError
from trustmo.core.types import EstimatorLike, ModelLike, TableLike
from trustmo.ensemble.listed import Listed
from trustmo.models.feeding import model_input
from trustmo.models.model import plain_array

EnsembleLike: TypeAlias = EstimatorLike | Sequence[ModelLike]


def classes_of(ensemble: EnsembleLike) -> np.ndarray | None:
    """None for a regression."""
    return getattr(ensemble, "classes_", None)


def member_outputs(ensemble: EnsembleLike, X: TableLike, votes: bool = False) -> Floats:
    """`[member, row, class]`; a regression has one column.

    With `votes`, or where it has no probabilities, a member's own prediction counts.
    """
    if isinstance(ensemble, list | tuple):
        ensemble = Listed.of(ensemble, X, None)
    if isinstance(ensemble, Listed):
        return ensemble.outputs(X, votes)
    return _member_outputs(ensemble, model_input(ensemble, X), votes)


def _member_outputs(ensemble: EstimatorLike, X: Any, votes: bool) -> Floats:
    if hasattr(ensemble, "steps"):
        for _, step in ensemble.steps[:-1]:
            # A sampler acts only in training, and has no transform.
            X = step.transform(X) if hasattr(step, "transform") else X
        return _member_outputs(ensemble[-1], X, votes)
    if hasattr(ensemble, "member_outputs"):
        return ensemble.member_outputs(X)
    classes = classes_of(ensemble)
    from sklearn import ensemble as known

    forests: tuple[type, ...] = (known.RandomForestClassifier, known.RandomForestRegressor)
    forests += (known.ExtraTreesClassifier, known.ExtraTreesRegressor)
    voting = isinstance(ensemble, known.VotingClassifier | known.VotingRegressor)
    bagging = isinstance(ensemble, known.BaggingClassifier | known.BaggingRegressor)
    boosting = isinstance(ensemble, known.AdaBoostClassifier | known.AdaBoostRegressor)
    if not (voting or bagging or boosting or isinstance(ensemble, forests)):
        raise InputTypeError(
            f"{type(ensemble).__name__} is not an ensemble whose members each predict the outcome. "
            "Pass a forest, a bagging, voting or AdaBoost ensemble, or a list of fitted models."
        )
    if not hasattr(ensemble, "estimators_"):
        raise ModelError("The ensemble is not fitted. Call its fit method first.")
    if not voting and isinstance(X, pd.DataFrame):
        X = plain_array(X)
    # But for AdaBoost's, these members were trained on the classes' positions.
    if classes is not None and not boosting:
        classes = np.arange(len(classes))
    members = ensemble.estimators_
    inputs = (
        (X[:, used] for used in ensemble.estimators_features_) if bagging else [X] * len(members)
    )
    pairs = zip(members, inputs, strict=True)
    return np.array([_outputs_of(member, own, classes, votes) for member, own in pairs])


def _outputs_of(
    member: EstimatorLike, X: TableLike, classes: np.ndarray | None, votes: bool
) -> Floats:
    if classes is None:
        return np.reshape(member.predict(X), (-1, 1))
    if votes or not hasattr(member, "predict_proba"):
        return (np.asarray(member.predict(X))[:, None] == classes).astype(float)
    return member.predict_proba(X) @ (np.asarray(member.classes_)[:, None] == classes)


def as_votes(outputs: Floats) -> Floats:
    return np.eye(outputs.shape[-1])[outputs.argmax(axis=-1)]
