"""An ONNX model, run by onnxruntime."""

import math
import os
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from trustmo.core.errors import InputError, ModelError, file_errors
from trustmo.core.types import TableLike
from trustmo.models.model import OutputKind, plain_array

_DTYPES = {"float": "float32", "double": "float64", "string": "object"}
_NOTES = {
    "score": "The ONNX model's second output is no probability, and was read as each class's score.",
    "decision": "The ONNX model's scores do not follow its labels, so only the labels were used.",
}
# Single precision can put a probability this far outside 0 to 1.
_ROUNDING = 1e-6
# Ties in a vote among pairs of classes make a few labels differ from the highest score.
_LEAST_AGREEMENT = 0.8


class OnnxModel:
    """A model with one input for the whole table, or one for each column, matched by name.

    A path that ends in .onnx, or a session, can be passed as a model without this class.

    Parameters
    ----------
    source : path, bytes, onnx.ModelProto or onnxruntime.InferenceSession
        A session cannot be sent to other processes, so it rules out `n_jobs`.
    classes : sequence, optional
        The label of each column of probabilities, where the model's outputs do not show them.

    Attributes
    ----------
    classes_ : array or None
        The label of each column of `predict_proba`, where they are known.

    Examples
    --------
    >>> import trustmo as tm
    >>> from skl2onnx import to_onnx
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = np.array([[0], [1], [2], [3]], dtype="float32")
    >>> exported = to_onnx(LogisticRegression().fit(X, [0, 0, 1, 1]), X)
    >>> tm.OnnxModel(exported, classes=[0, 1]).predict_proba(X).argmax(axis=1).tolist()
    [0, 0, 1, 1]
    """

    __name__ = "ONNX model"
    # What `scores` returns, and -1 where a lone margin falls with the second class.
    kind: OutputKind = "probability"
    _sign = 1

    def __init__(self, source: Any, *, classes: Sequence[Any] | None = None) -> None:
        if isinstance(source, str | os.PathLike):
            with file_errors("read", source):
                source = Path(source).expanduser().read_bytes()
        self._source = source.SerializeToString() if hasattr(source, "graph") else source
        self._session = _opened(self._source) if isinstance(self._source, bytes) else source
        self.classes_ = None if classes is None else np.array(list(classes), dtype=object)
        inputs = self._session.get_inputs()
        if len(inputs) > 1:
            self.feature_names_in_ = [entry.name for entry in inputs]
        elif len(inputs[0].shape) == 2 and isinstance(inputs[0].shape[1], int):
            self.n_features_in_ = inputs[0].shape[1]

    def __reduce__(self) -> tuple[Any, ...]:
        kept = {
            name: vars(self)[name] for name in ("classes_", "kind", "_sign") if name in vars(self)
        }
        return type(self), (self._source,), kept

    @property
    def note(self) -> str:
        """What had to be assumed about the second output."""
        return _NOTES.get(self.kind, "")

    @property
    def gives_labels(self) -> bool:
        """Whether it returns labels with their scores, as an exported classifier does."""
        return len(self._session.get_outputs()) > 1

    def text_positions(self) -> list[int]:
        """Find the columns that the model takes as text.

        Returns
        -------
        list of int
            Their positions among its inputs.
        """
        inputs = self._session.get_inputs()
        texts = [j for j, entry in enumerate(inputs) if entry.type == "tensor(string)"]
        if len(inputs) == 1 and texts:
            return list(range(getattr(self, "n_features_in_", 1)))
        return texts

    def predict(self, X: TableLike) -> np.ndarray:
        """Run the model.

        Parameters
        ----------
        X : DataFrame or array
            Rows with the model's columns, in its order.

        Returns
        -------
        array
            Each row's label or, for a model with no classes, its output as it is.
        """
        first, *rest = self._run(X)
        if self.classes_ is not None and not rest:
            return self.classes_[self._by_class(first).argmax(axis=1)]
        return first

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Give each class's probability.

        Parameters
        ----------
        X : DataFrame or array
            Rows with the model's columns, in its order.

        Returns
        -------
        array
            Rows × classes, in the order of `classes_`.
        """
        return self._by_class(self._run(X)[-1])

    def scores(self, X: TableLike) -> np.ndarray:
        """Give the finest output that the model has for each class.

        Parameters
        ----------
        X : DataFrame or array
            Rows with the model's columns, in its order.

        Returns
        -------
        array
            A column for each class, or one margin where there are two classes and no probabilities.
        """
        if self.kind == "probability":
            return self.predict_proba(X)
        values = self._columns(self._run(X)[-1])
        return self._sign * values[:, -1] if values.shape[1] <= 2 else values

    def with_classes(self, X: TableLike) -> Self:
        """Find the classes of a model that returns labels and their scores, from some rows.

        Parameters
        ----------
        X : DataFrame or array
            Rows with the model's columns, in its order.

        Returns
        -------
        OnnxModel
            A copy with `classes_` set, or this model if it returns no labels.
        """
        if not self.gives_labels:
            return self
        labels, *rest = self._run(X)
        if len(rest) > 1 or np.asarray(labels).dtype.kind == "f":
            raise ModelError(
                "The ONNX model must return one output, or labels and their probabilities. "
                "For others, pass a function that picks the one to audit."
            )
        labels, output = np.ravel(labels), rest[0]
        read = copy(self)
        read.classes_ = self._checked_classes(labels, output)
        values = read._columns(output)
        positions = pd.Index(read.classes_).get_indexer(labels)
        if not _are_probabilities(values, positions):
            read.kind, read._sign = _read_margins(values, positions)
        return read

    def __copy__(self) -> Self:
        """A copy that shares the session, which is slow to open."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _checked_classes(self, labels: np.ndarray, output: Any) -> np.ndarray:
        shown = _classes_shown(labels, output)
        mapped = isinstance(output, list)
        if not mapped and output.shape[1:] == (2,) and output.min() < -_ROUNDING:
            # A margin and its negative come in either order, so they say nothing of the classes'.
            shown = {} if self.classes_ is not None else dict(enumerate(np.unique(labels).tolist()))
        if self.classes_ is not None:
            if not mapped and not shown.items() <= dict(enumerate(self.classes_)).items():
                raise ModelError(
                    f"classes is not in the ONNX model's order: its columns are {shown}."
                )
            return self.classes_
        count = len(shown) if mapped else max(2, output.reshape(len(output), -1).shape[1])
        if len(shown) < count:
            raise ModelError(
                "The ONNX model does not predict every class on these rows, so its columns of "
                "probabilities have no names. Export it with zipmap, or pass "
                "tm.OnnxModel(path, classes=[...])."
            )
        return np.array([shown[k] for k in range(count)], dtype=object)

    def _columns(self, output: Any) -> np.ndarray:
        if isinstance(output, list):
            classes = [] if self.classes_ is None else list(self.classes_)
            return np.array([[row[label] for label in classes] for row in output])
        return output.reshape(len(output), -1)

    def _by_class(self, output: Any) -> Any:
        values = self._columns(output)
        values = np.hstack([1 - values, values]) if values.shape[1] == 1 else values
        if self.classes_ is None or values.shape[1] != len(self.classes_):
            raise ModelError(f"The model scores {values.shape[1]} classes: list each in classes.")
        return values

    def _run(self, X: TableLike) -> list[Any]:
        inputs, table = self._session.get_inputs(), pd.DataFrame(X)
        parts = [table] if len(inputs) == 1 else [table.iloc[:, [j]] for j in range(len(inputs))]
        feed = {entry.name: _typed(part, entry) for entry, part in zip(inputs, parts, strict=True)}
        size = next(iter(inputs[0].shape), None)
        if not isinstance(size, int) or size < 1:
            return self._session.run(None, feed)
        # The batch has a fixed size, so the last one is filled up with copies of the last row.
        rows = np.minimum(np.arange(math.ceil(len(table) / size) * size), len(table) - 1)
        batches = [
            self._session.run(None, {name: values[batch] for name, values in feed.items()})
            for batch in rows.reshape(-1, size)
        ]
        return [_joined(outputs)[: len(table)] for outputs in zip(*batches, strict=True)]


def _joined(outputs: Sequence[Any]) -> Any:
    if isinstance(outputs[0], list):
        return [row for batch in outputs for row in batch]
    return np.concatenate([np.atleast_1d(batch) for batch in outputs])


def _are_probabilities(values: np.ndarray, positions: np.ndarray) -> bool:
    if values.min() < -_ROUNDING or values.max() > 1 + _ROUNDING:
        return False
    # A lone margin can lie between 0 and 1 too, but then every label is the second class.
    return values.shape[1] > 1 or not (positions == 1).all() or values.min() >= 0.5


def _read_margins(values: np.ndarray, positions: np.ndarray) -> tuple[OutputKind, int]:
    """Whether scores follow the labels, and their sign: converters differ in it for two classes."""
    if values.shape[1] <= 2:
        for sign in (1, -1):
            if _follow((sign * values[:, -1] > 0).astype(int), positions):
                return "score", sign
    elif _follow(values.argmax(axis=1), positions):
        return "score", 1
    return "decision", 1


def _follow(highest: np.ndarray, positions: np.ndarray) -> bool:
    """Class by class, since scores of pairs of classes can agree on the commonest one."""
    return pd.Series(highest == positions).groupby(positions).mean().min() >= _LEAST_AGREEMENT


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
        raise ValueError(
            f"its input {entry.name!r} cannot hold missing values; fill them as it expects"
        )
    given = part.astype(str).to_numpy() if dtype.kind == "O" else plain_array(part)
    values = given.astype(dtype)
    if dtype.kind in "iu" and (values != given).any():
        raise ValueError(f"its input {entry.name!r} takes whole numbers only")
    return values.ravel() if len(entry.shape) == 1 else values


def _classes_shown(labels: np.ndarray, probabilities: Any) -> dict[int, Any]:
    """The label of each column that is clearly the largest in some row."""
    if isinstance(probabilities, list):
        return dict(enumerate(probabilities[0]))
    probabilities = probabilities.reshape(len(labels), -1)
    if probabilities.shape[1] == 1:
        # One column scores the second of two classes.
        by_score = pd.Series(probabilities[:, 0]).groupby(labels).mean().sort_values()
        return dict(enumerate(by_score.index.tolist())) if len(by_score) == 2 else {}
    clear = np.ptp(np.sort(probabilities, axis=1)[:, -2:], axis=1) > 1e-6
    pairs = set(
        zip(probabilities.argmax(axis=1)[clear].tolist(), labels[clear].tolist(), strict=True)
    )
    # Where labels do not follow the largest probability, they show nothing.
    return dict(sorted(pairs)) if len(dict(pairs)) == len(pairs) else {}
