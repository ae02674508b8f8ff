"""XGBoost's and LightGBM's own Booster objects, with their columns matched by name."""

from typing import Any


class XgboostBooster:
    __name__ = "XGBoost Booster"

    def __init__(self, booster: Any) -> None:
        self.booster = booster
        self.feature_names_in_ = booster.feature_names
        self.n_features_in_ = booster.num_features()

    def predict(self, X: Any) -> Any:
        return self.booster.inplace_predict(X)


class LightGbmBooster:
    """Left alone, it takes a DataFrame's columns by position, whatever their names."""

    __name__ = "LightGBM Booster"

    def __init__(self, booster: Any) -> None:
        self.booster = booster
        self.feature_names_in_ = booster.feature_name()
        self.n_features_in_ = booster.num_feature()

    def predict(self, X: Any) -> Any:
        return self.booster.predict(X)
