"""LightGBM's Booster, and the categories that its models learnt."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from trustmo.core.types import EstimatorLike
from trustmo.models.adapters.base import BoosterAdapter, comes_from, early_stopping_note
from trustmo.models.model import OutputKind

# Every other objective predicts amounts. Cross-entropy is used for both shares and classes.
_KINDS: dict[str, OutputKind | None] = {
    "binary": "probability",
    "multiclass": "probability",
    "multiclassova": "probability",
    "cross_entropy": None,
    "custom": None,
}


class LightGbmBooster(BoosterAdapter):
    """Left alone, it takes a DataFrame's columns by position, whatever their names."""

    __name__ = "LightGBM Booster"

    def __init__(self, booster: Any) -> None:
        self.booster = booster
        self.feature_names_in_ = booster.feature_name()
        self.n_features_in_ = booster.num_feature()
        # The dump spells each objective in one way, where the parameters allow many aliases.
        self.objective = booster.dump_model(num_iteration=1).get("objective", "custom").split()[0]
        self.kind = _KINDS.get(self.objective, "value")
        self.note = early_stopping_note(booster.best_iteration, booster.current_iteration())

    @classmethod
    def load(cls, file: Path) -> "LightGbmBooster":
        import lightgbm

        # LightGBM can end the process on a file that is cut short or has Windows line ends.
        text = file.read_text(encoding="utf-8")
        if "\npandas_categorical:" not in text and "\nend of parameters" not in text:
            raise ValueError("the file is cut short")
        return cls(lightgbm.Booster(model_str=text))


def is_lightgbm(model: object) -> bool:
    return comes_from(model, "lightgbm")


def category_levels(
    model: EstimatorLike, not_numbers: Collection[int] = ()
) -> dict[int, list[Any]]:
    """The levels of each categorical column, by position; empty where they cannot be placed.

    LightGBM lists the levels without their columns, and does not count an ordered column as
    categorical. `not_numbers` are the positions at which the data holds text or categories.
    """
    booster = model.booster if isinstance(model, LightGbmBooster) else model.booster_
    levels = booster.pandas_categorical or []
    listed = booster.params.get("categorical_column", booster.params.get("categorical_feature"))
    declared = {j for j in listed if isinstance(j, int)} if isinstance(listed, list) else set()
    for positions in (set(not_numbers), declared | set(not_numbers)):
        if len(positions) == len(levels):
            return dict(zip(sorted(positions), levels, strict=True))
    return {}
