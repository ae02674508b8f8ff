"""Loads the files that the libraries save in their own formats, none of which holds code."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from trustmo.core.errors import InputError, ModelError, file_errors
from trustmo.models.adapters.catboost_model import CatBoostBooster
from trustmo.models.adapters.lightgbm_model import LightGbmBooster
from trustmo.models.adapters.onnx_file import OnnxModel
from trustmo.models.adapters.xgboost_model import XgboostBooster

SUFFIXES = (".json", ".ubj", ".txt", ".cbm", ".onnx")

# Enough of a file's start to hold the first key of a JSON model.
_HEAD_BYTES = 256


def load_native(path: str | os.PathLike[str]) -> Any:
    """The model in an ONNX, XGBoost, LightGBM or CatBoost file; None for any other file."""
    file = Path(path).expanduser()
    if file.suffix.lower() == ".onnx":
        return OnnxModel(file)
    with file_errors("read", file), file.open("rb") as stream:
        found = _loader(stream.read(_HEAD_BYTES))
    if found is None:
        return None
    library, load = found
    try:
        return load(file)
    except ImportError as error:
        raise InputError(
            f"{file} needs {library} to be read: pip install {library.lower()}."
        ) from error
    except Exception as error:
        # XGBoost appends a native stack trace.
        reason = str(error).partition("\n")[0]
        raise ModelError(f"{library} cannot load {file}: {reason}") from error


def not_a_model(file: str | os.PathLike[str]) -> ModelError:
    return ModelError(
        f"{file} is not a model saved by XGBoost, LightGBM or CatBoost. Write it with the model's "
        "save_model method; what dump_model writes cannot be loaded."
    )


def _loader(head: bytes) -> tuple[str, Callable[[Path], Any]] | None:
    if head.startswith(b"CBM1"):
        return "CatBoost", CatBoostBooster.load
    if head.startswith((b"tree\n", b"tree\r\n")):
        return "LightGBM", LightGbmBooster.load
    if head.startswith(b"{") and b"learner" in head:
        return "XGBoost", XgboostBooster.load
    if head.startswith(b"{") and (b'"features_info"' in head or b'"ctr_data"' in head):
        return "CatBoost", partial(CatBoostBooster.load, form="json")
    return None
