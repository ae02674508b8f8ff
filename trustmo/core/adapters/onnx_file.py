"""An ONNX model, run by onnxruntime."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from trustmo.core.errors import InputError, ModelError

_DTYPES = {"float": "float32", "double": "float64", "string": "object"}


class OnnxModel:
    """A model with one input for the whole table, or one for each column, matched by name.

    A path that ends in .onnx, or a session, can be passed as a model without this class.

    Parameters
    ----------
    source : path, bytes, onnx.ModelProto or onnxruntime.InferenceSession
        A session cannot be sent to other processes, so it rules out `n_jobs`.
    classes : sequence, optional
        The label of each column of probabilities, where the model's outputs do not show them.
    """

    __name__ = "ONNX model"

    def __init__(self, source: Any, *, classes: Sequence[Any] | None = None) -> None:
        if isinstance(source, str | os.PathLike):
            try:
                source = Path(source).expanduser().read_bytes()
            except OSError as error:
                raise InputError(f"Cannot read {source}: {error.strerror}.") from error
        self._source = source.SerializeToString() if hasattr(source, "graph") else source
        self._session = _opened(self._source) if isinstance(self._source, bytes) else source
        self.classes_ = None if classes is None else np.array(list(classes), dtype=object)
        inputs = self._session.get_inputs()
        if len(inputs) > 1:
            self.feature_names_in_ = [entry.name for entry in inputs]
        elif len(inputs[0].shape) == 2 and isinstance(inputs[0].shape[1], int):
            self.n_features_in_ = inputs[0].shape[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._source,), {"classes_": self.classes_}

    def predict(self, X: Any) -> Any:
        first, *rest = self._run(X)
        if self.classes_ is not None and not rest:
            return self.classes_[self._by_class(first).argmax(axis=1)]
        return first

    def predict_proba(self, X: Any) -> Any:
        return self._by_class(self._run(X)[-1])

    def with_classes(self, X: Any) -> Self:
        """A model that returns labels and their probabilities shows its classes on some rows."""
        if len(self._session.get_outputs()) == 1:
            return self
        labels, *rest = self._run(X)
        if len(rest) > 1 or np.asarray(labels).dtype.kind == "f":
            raise ModelError(
                "The ONNX model must return one output, or labels and their probabilities. "
                "For others, pass a function that picks the one to audit."
            )
        shown = _classes_shown(np.ravel(labels), rest[0])
        if self.classes_ is None:
            count = len(shown) if isinstance(rest[0], list) else rest[0].shape[1]
            if len(shown) < count:
                raise ModelError(
                    "The ONNX model does not predict every class on these rows, so its columns of "
                    "probabilities have no names. Export it with zipmap, or pass "
                    "tm.OnnxModel(path, classes=[...])."
                )
            return type(self)(self._source, classes=[shown[k] for k in range(count)])
        if (
            not isinstance(rest[0], list)
            and not shown.items() <= dict(enumerate(self.classes_)).items()
        ):
            raise ModelError(f"classes is not in the ONNX model's order: its columns are {shown}.")
        return self

    def _by_class(self, output: Any) -> Any:
        classes = [] if self.classes_ is None else list(self.classes_)
        if isinstance(output, list):
            return np.array([[row[label] for label in classes] for row in output])
        values = output.reshape(len(output), -1)
        values = np.hstack([1 - values, values]) if values.shape[1] == 1 else values
        if values.shape[1] != len(classes):
            raise ModelError(f"The model scores {values.shape[1]} classes: list each in classes.")
        return values

    def _run(self, X: Any) -> list[Any]:
        inputs, table = self._session.get_inputs(), pd.DataFrame(X)
        parts = [table] if len(inputs) == 1 else [table.iloc[:, [j]] for j in range(len(inputs))]
        feed = {entry.name: _typed(part, entry) for entry, part in zip(inputs, parts, strict=True)}
        return self._session.run(None, feed)


def _opened(content: bytes) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise InputError('ONNX models need onnxruntime: pip install ".[onnx]".') from error
    try:
        return onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise ModelError(f"Cannot load the ONNX model: {error}") from error


def _typed(part: pd.DataFrame, entry: Any) -> np.ndarray:
    name = entry.type.removeprefix("tensor(").removesuffix(")")
    dtype = np.dtype(_DTYPES.get(name, name))
    if dtype.kind != "f" and part.isna().any(axis=None):
        raise ValueError(f"its input {entry.name!r} cannot hold gaps; fill them as it expects")
    values = (part.astype(str) if dtype.kind == "O" else part).to_numpy(dtype=dtype)
    if dtype.kind in "iu" and (values != part.to_numpy()).any():
        raise ValueError(f"its input {entry.name!r} takes whole numbers only")
    return values.ravel() if len(entry.shape) == 1 else values


def _classes_shown(labels: np.ndarray, probabilities: Any) -> dict[int, Any]:
    """The label of each column that is clearly the largest in some row."""
    if isinstance(probabilities, list):
        return dict(enumerate(probabilities[0]))
    clear = np.ptp(np.sort(probabilities, axis=1)[:, -2:], axis=1) > 1e-6
    pairs = set(
        zip(probabilities.argmax(axis=1)[clear].tolist(), labels[clear].tolist(), strict=True)
    )
    # Where labels do not follow the largest probability, they show nothing.
    return dict(sorted(pairs)) if len(dict(pairs)) == len(pairs) else {}
