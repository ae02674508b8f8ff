"""XGBoost's Booster, and what its estimators keep to themselves."""

import json
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from trustmo.core.errors import ModelError
from trustmo.core.types import EstimatorLike, TableLike
from trustmo.models.adapters.base import BoosterAdapter, comes_from, early_stopping_note
from trustmo.models.adapters.scikit_learn import flatten
from trustmo.models.model import OutputKind

# Every other objective predicts amounts. reg:logistic is used for both shares and classes.
_KINDS: dict[str, OutputKind | None] = {
    "binary:logistic": "probability",
    "binary:logitraw": "score",
    "binary:hinge": "score",
    "multi:softprob": "probability",
    "multi:softmax": "probability",
    "reg:logistic": None,
}
# These predict labels, so their scores must be asked for.
_LABELLING = ("binary:hinge", "multi:softmax")
# XGBoost's codes for the type of whole-number levels. It takes them back only in that type.
_LEVEL_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], start=9))


class XgboostBooster(BoosterAdapter):
    """Predicts as XGBoost's estimators do, which stop at `best_iteration`."""

    __name__ = "XGBoost Booster"

    def __init__(self, booster: Any) -> None:
        self.booster = booster
        self.feature_names_in_ = booster.feature_names
        try:
            self.n_features_in_ = booster.num_features()
        except ValueError as error:
            raise ModelError("The Booster is empty. Train it, or load a model into it.") from error
        learner = json.loads(booster.save_config())["learner"]
        self.objective = learner["objective"]["name"]
        self.linear = learner["gradient_booster"]["name"] == "gblinear"
        several_targets = int(learner["learner_model_param"].get("num_target", 1)) > 1
        self.kind = "value" if several_targets else _KINDS.get(self.objective, "value")
        # XGBClassifier cuts the margins of logitraw at 0.5, and marks the files that it saves.
        as_estimator = self.objective == "binary:logitraw" and booster.attr("scikit_learn")
        self.cut = 0.0 if self.kind == "score" and not as_estimator else 0.5
        best = booster.attr("best_iteration")
        self.rounds = 0 if best is None or self.linear else int(best) + 1
        self.note = early_stopping_note(self.rounds, booster.num_boosted_rounds())

    @classmethod
    def load(cls, file: Path) -> "XgboostBooster":
        import xgboost

        # From bytes, XGBoost tells JSON from UBJSON by the content and not by the file's name.
        return cls(xgboost.Booster(model_file=bytearray(file.read_bytes())))

    def predict(self, X: TableLike) -> Any:
        import xgboost

        margins = self.objective in _LABELLING
        if self.linear:
            outputs = self.booster.predict(xgboost.DMatrix(X), output_margin=margins)
        else:
            outputs = self.booster.inplace_predict(
                X, iteration_range=(0, self.rounds), predict_type="margin" if margins else "value"
            )
        return softmax(outputs, axis=1) if self.objective == "multi:softmax" else outputs


def is_xgboost(model: object) -> bool:
    return comes_from(model, "xgboost")


def margin_function(model: EstimatorLike) -> Callable[[Any], Any] | None:
    """The scores of an XGBClassifier whose `predict_proba` gives no probabilities, else None."""
    steps = flatten(model)
    if not steps or not is_xgboost(steps[-1]):
        return None
    objective = getattr(steps[-1], "objective", None)
    return partial(_margins, steps) if _KINDS.get(str(objective)) == "score" else None


def _margins(steps: list[Any], X: TableLike) -> Any:
    for step in steps[:-1]:
        X = step.transform(X)
    return steps[-1].predict(X, output_margin=True)


def category_levels(model: EstimatorLike) -> dict[int, list[Any]]:
    """The levels of each categorical column, by position. They are empty before XGBoost 3.1."""
    booster = model.booster if isinstance(model, XgboostBooster) else model.get_booster()
    if "c" not in (booster.feature_types or ()):
        return {}
    # The JSON form, since `get_categories` shows them only through pyarrow.
    return stored_levels(json.loads(booster.save_raw("json"))["learner"])


def stored_levels(learner: dict[str, Any]) -> dict[int, list[Any]]:
    """`category_levels` from a model's JSON."""
    positions = [j for j, kind in enumerate(learner["feature_types"]) if kind == "c"]
    trees = learner["gradient_booster"]
    stored = trees.get("gbtree", trees)["model"].get("cats", {}).get("enc")
    return {j: _decoded(stored[j]) if stored else [] for j in positions}


def _decoded(column: dict[str, Any]) -> list[Any]:
    if "offsets" not in column:
        return list(np.array(column["values"], dtype=_LEVEL_TYPES.get(column["type"])))
    text = bytes(value % 256 for value in column["values"])
    # Outside ASCII, XGBoost can count characters where it cuts bytes, which garbles the levels.
    if not text.isascii():
        return []
    return [text[start:end].decode() for start, end in pairwise(column["offsets"])]
