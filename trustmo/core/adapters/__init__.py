"""Gives models from other libraries the look of a scikit-learn estimator.

None of those libraries is imported unless the user's model comes from it.
"""

import os
from typing import Any

from trustmo.core.adapters.boosters import LightGbmBooster, XgboostBooster
from trustmo.core.adapters.onnx_file import OnnxModel
from trustmo.core.adapters.torch_module import TorchModel

__all__ = ["OnnxModel", "TorchModel", "adapted"]

_BY_ANCESTOR = {
    "torch.Module": TorchModel,
    "onnxruntime.InferenceSession": OnnxModel,
    "onnx.ModelProto": OnnxModel,
    "xgboost.Booster": XgboostBooster,
    "lightgbm.Booster": LightGbmBooster,
}


def adapted(model: Any) -> Any:
    if isinstance(model, str | os.PathLike) and os.fspath(model).lower().endswith(".onnx"):
        return OnnxModel(model)
    for kind in type(model).__mro__:
        library = str(kind.__module__).partition(".")[0]
        adapter = _BY_ANCESTOR.get(f"{library}.{kind.__name__}")
        # A module with its own predict method knows better how to take a table.
        if adapter and not (adapter is TorchModel and hasattr(model, "predict")):
            return adapter(model)
    return model
