"""Gives models from other libraries the look of a scikit-learn estimator, one library a file.

None of those libraries is imported unless the user's model comes from it.
"""

import os
from pathlib import Path
from typing import Any

from trustmo.core.types import EstimatorLike
from trustmo.models.adapters.base import BoosterAdapter
from trustmo.models.adapters.catboost_model import CatBoostBooster, is_plain_catboost
from trustmo.models.adapters.files import SUFFIXES, load_native, not_a_model
from trustmo.models.adapters.lightgbm_model import LightGbmBooster
from trustmo.models.adapters.onnx_file import OnnxModel
from trustmo.models.adapters.torch_module import TorchModel
from trustmo.models.adapters.xgboost_model import XgboostBooster

__all__ = ["BoosterAdapter", "OnnxModel", "TorchModel", "adapted"]

_BY_ANCESTOR = {
    "torch.Module": TorchModel,
    "onnxruntime.InferenceSession": OnnxModel,
    "onnx.ModelProto": OnnxModel,
    "xgboost.Booster": XgboostBooster,
    "lightgbm.Booster": LightGbmBooster,
}


def adapted(model: EstimatorLike) -> Any:
    """The adapter for a model or for the path of a native file; anything else as it is."""
    if isinstance(model, str | os.PathLike):
        return _from_path(model)
    if is_plain_catboost(model):
        return CatBoostBooster(model)
    for kind in type(model).__mro__:
        library = str(kind.__module__).partition(".")[0]
        adapter = _BY_ANCESTOR.get(f"{library}.{kind.__name__}")
        # A module with its own predict method knows better how to take a table.
        if adapter and not (adapter is TorchModel and hasattr(model, "predict")):
            return adapter(model)
    return model


def _from_path(path: str | os.PathLike[str]) -> Any:
    file = Path(path).expanduser()
    native = file.suffix.lower() in SUFFIXES
    loaded = load_native(file) if native or file.is_file() else None
    if loaded is None and native:
        raise not_a_model(file)
    return path if loaded is None else loaded
