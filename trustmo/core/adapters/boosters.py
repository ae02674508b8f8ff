"""Kept so that a MOFAE that the first release pickled around a Booster still opens and predicts."""

from typing import Any


class XgboostBooster:
    booster: Any

    def predict(self, X: Any) -> Any:
        return self.booster.inplace_predict(X)


class LightGbmBooster:
    booster: Any

    def predict(self, X: Any) -> Any:
        return self.booster.predict(X)
