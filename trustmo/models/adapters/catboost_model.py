"""CatBoost's plain model, which is what its files load as."""

from pathlib import Path
from typing import Any

from trustmo.core.types import EstimatorLike, TableLike
from trustmo.models.adapters.base import BoosterAdapter, comes_from, unwrapped


class CatBoostBooster(BoosterAdapter):
    """Predicts as CatBoostClassifier or CatBoostRegressor would. Left alone, it gives margins."""

    __name__ = "CatBoost model"

    def __init__(self, booster: Any) -> None:
        self.booster = booster
        self.feature_names_in_ = booster.feature_names_
        self.n_features_in_ = len(booster.feature_names_)
        self.objective = booster.get_all_params().get("loss_function", "").partition(":")[0]
        self.classes_ = booster.classes_ if len(booster.classes_) else None
        self.kind = "value" if self.classes_ is None else "probability"
        if self.objective in ("Poisson", "Tweedie"):
            self.note = "The model's output was read as an amount, and not as its logarithm."

    @classmethod
    def load(cls, file: Path, form: str = "cbm") -> "CatBoostBooster":
        import catboost

        return cls(catboost.CatBoost().load_model(str(file), format=form))

    def predict(self, X: TableLike) -> Any:
        if self.classes_ is not None:
            return self.booster.predict(X, prediction_type="Class")
        logarithmic = self.objective in ("Poisson", "Tweedie")
        return self.booster.predict(
            X, prediction_type="Exponent" if logarithmic else "RawFormulaVal"
        )

    def predict_proba(self, X: TableLike) -> Any:
        return self.booster.predict(X, prediction_type="Probability")


def is_catboost(model: object) -> bool:
    return comes_from(model, "catboost")


def is_plain_catboost(model: EstimatorLike) -> bool:
    """Whether it is a fitted `catboost.CatBoost`, and none of the estimators built on that."""
    return (
        type(model).__name__ == "CatBoost" and comes_from(model, "catboost") and model.is_fitted()
    )


def feature_names(model: EstimatorLike) -> list[str] | None:
    """None before it is fitted. A model fitted on an array has the names "0", "1" and so on."""
    return unwrapped(model).feature_names_


def text_positions(model: EstimatorLike) -> list[int]:
    """The columns that CatBoost reads as text. It keeps their levels only as hashes."""
    booster = unwrapped(model)
    return [*booster.get_cat_feature_indices(), *booster.get_text_feature_indices()]
