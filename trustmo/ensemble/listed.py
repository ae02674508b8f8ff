"""A list of fitted models of any kind, as the members of an ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError
from trustmo.core.labels import MAX_CLASSES, Coded, in_order
from trustmo.core.types import ModelLike, TableLike
from trustmo.models.adapters import BoosterAdapter, OnnxModel, adapted
from trustmo.models.feeding import caller_for, table_for
from trustmo.models.model import Model
from trustmo.models.wrapping import class_labels, wrap_model


@dataclass(frozen=True)
class Listed:
    """Each member is read as an audit would read it. `classes_` is None for a regression."""

    models: tuple[Model, ...]
    classes_: np.ndarray | None

    @classmethod
    def of(cls, members: Sequence[ModelLike], X: TableLike, y: pd.Series | None) -> "Listed":
        models = tuple(_wrapped(adapted(member), X, y) for member in members)
        if len({model.classes is None for model in models}) != 1:
            raise InputError(
                "The members must be one or more, all fitted classifiers or all regressors."
            )
        if models[0].classes is None:
            return cls(models, None)
        # A member's own labels keep their type, which the wrapped ones do not.
        own = [
            model.source.classes_ if class_labels(model.source) else model.classes
            for model in models
        ]
        return cls(models, np.unique(np.concatenate([np.asarray(labels) for labels in own])))

    def outputs(self, X: TableLike, votes: bool) -> Floats:
        """`[member, row, class]`. With `votes`, or with no probabilities, predictions count."""
        return np.array([self._outputs(model, X, votes) for model in self.models])

    def _outputs(self, model: Model, X: TableLike, votes: bool) -> Floats:
        table = table_for(model.source, X)
        model = replace(model, call=caller_for(model.source, X, table))
        if self.classes_ is None or model.classes is None:
            return model.outputs(table)
        labels = Coded.of(pd.Series(self.classes_), "The members' classes", MAX_CLASSES).values
        one_hot = np.eye(len(labels))[[labels.index(label) for label in model.classes]]
        if votes or model.kind != "probability":
            return one_hot[model.decisions(table)]
        return model.outputs(table) @ one_hot


def _wrapped(member: ModelLike, X: TableLike, y: pd.Series | None) -> Model:
    if class_labels(member) is not None:
        return wrap_model(member, X)
    if isinstance(member, OnnxModel) and member.gives_labels:
        return wrap_model(member, X)
    if isinstance(member, BoosterAdapter) and member.kind in ("probability", "score"):
        # A booster knows its classes only by position, and estimators number them in sorted order.
        labels = (0, 1) if y is None else in_order(Coded.of(y, "y", MAX_CLASSES).values)
        return wrap_model(member, X, y, favorable_label=labels[-1])
    return wrap_model(member, X, task="regression")
