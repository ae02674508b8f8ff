"""What the adapters of the boosting libraries share."""

from typing import Any

from trustmo.core.types import EstimatorLike, TableLike
from trustmo.models.model import OutputKind


class BoosterAdapter:
    """A library's own model object, which stays reachable as `booster`.

    `kind` is what its objective says that `predict` returns, or None where it could be either a
    probability or an amount. With two classes, the second is predicted above `cut`. `note` says
    what had to be assumed.
    """

    booster: Any
    feature_names_in_: list[str] | None
    n_features_in_: int
    kind: OutputKind | None = None
    cut: float = 0.5
    note: str = ""

    def predict(self, X: TableLike) -> Any:
        return self.booster.predict(X)


def unwrapped(model: EstimatorLike) -> EstimatorLike:
    """The library's own object behind an adapter; any other model as it is."""
    return model.booster if isinstance(model, BoosterAdapter) else model


def comes_from(model: object, library: str) -> bool:
    """Whether the model, or the booster that it adapts, is or inherits from a library's class."""
    ancestors = type(unwrapped(model)).__mro__
    return any(str(kind.__module__).partition(".")[0] == library for kind in ancestors)


def early_stopping_note(used: int, trained: int) -> str:
    """Empty where every round of boosting is used."""
    if not 0 < used < trained:
        return ""
    return (
        f"The model was stopped early, so it was read at its best_iteration: the first {used:,} "
        f"of its {trained:,} rounds."
    )
