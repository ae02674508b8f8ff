"""A PyTorch module as a model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, softmax

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError, ModelError
from trustmo.core.types import EstimatorLike, TableLike
from trustmo.core.validation import check_choice
from trustmo.models.model import plain_array

if TYPE_CHECKING:
    import torch


class TorchModel:
    """A module with its preprocessing and the meaning of its outputs.

    A bare module can be passed as a model too, and is then read like any function of numbers.
    It runs in evaluation mode, and is put back as it was.

    Parameters
    ----------
    module : torch.nn.Module
        From a float tensor of rows to a tensor of outputs.
    preprocess : fitted scikit-learn transformer, optional
        From your columns to the module's inputs. Gradients are summed back through it.
    classes : sequence, optional
        The label of each output. With one output, the two labels, the scored one last.
    output : {"logits", "probabilities"}
        What the module returns. It is required with `classes`, as a guess could be wrong.

    Attributes
    ----------
    classes_ : array or None
        The label of each column of `predict_proba`, where they are known.

    Examples
    --------
    >>> import pytest
    >>> import trustmo as tm
    >>> torch = pytest.importorskip("torch")
    >>> model = tm.TorchModel(torch.nn.Identity(), classes=["no", "yes"], output="logits")
    >>> model.predict([[-2.0], [3.0]]).tolist()
    ['no', 'yes']
    """

    def __init__(
        self,
        module: "torch.nn.Module",
        *,
        preprocess: EstimatorLike = None,
        classes: Sequence[Any] | None = None,
        output: Literal["logits", "probabilities"] | None = None,
    ) -> None:
        if (classes is None) != (output is None):
            raise InputError("Give classes together with output='logits' or 'probabilities'.")
        check_choice("output", output, (None, "logits", "probabilities"))
        self.module, self.preprocess, self.output = module, preprocess, output
        self.__name__ = f"{type(module).__name__} (PyTorch)"
        self.classes_ = None if classes is None else np.array(list(classes), dtype=object)
        for name in ("feature_names_in_", "n_features_in_"):
            if hasattr(preprocess, name):
                setattr(self, name, getattr(preprocess, name))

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
        if self.classes_ is None:
            return self._outputs(X)
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: TableLike) -> Floats:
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
        values = self._outputs(X)
        if self.output == "logits":
            values = expit(values) if values.shape[1] == 1 else softmax(values, axis=1)
        if values.shape[1] == 1:
            values = np.hstack([1 - values, values])
        if self.classes_ is None or values.shape[1] != len(self.classes_):
            raise ModelError(f"The module scores {values.shape[1]} classes: list each in classes.")
        return values

    def forward(self, z: Floats) -> Floats:
        """Run the module on inputs that are already preprocessed.

        Parameters
        ----------
        z : array
            Rows × the module's inputs.

        Returns
        -------
        array
            Rows × the module's outputs.
        """
        import torch

        with self._evaluating(), torch.no_grad():
            return self.module(self._tensor(z)).reshape(len(z), -1).double().cpu().numpy()

    def backward(self, z: Floats, slope: Floats) -> Floats:
        """Differentiate a weighted sum of the module's outputs.

        Parameters
        ----------
        z : array
            Rows × the module's inputs, already preprocessed.
        slope : array
            Rows × outputs: the weight of each output.

        Returns
        -------
        array
            The gradient in `z`, of the same shape.
        """
        import torch

        with self._evaluating(), torch.enable_grad():
            inputs = self._tensor(z).requires_grad_()
            outputs = self.module(inputs).reshape(len(z), -1)
            (gradient,) = torch.autograd.grad(outputs, inputs, self._tensor(slope))
        return gradient.double().cpu().numpy()

    def _outputs(self, X: TableLike) -> Floats:
        z: Any = X if self.preprocess is None else self.preprocess.transform(X)
        if isinstance(z, pd.DataFrame):
            z = plain_array(z)
        return self.forward(z.toarray() if sparse.issparse(z) else z)

    def _tensor(self, values: Floats) -> "torch.Tensor":
        import torch

        tensor = torch.from_numpy(np.array(values, dtype=float, order="C"))
        first = next(self.module.parameters(), None)
        return tensor if first is None else tensor.to(first.device, first.dtype)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        # Dropout and batch statistics would make a row's output depend on chance and its batch.
        modes = [(part, part.training) for part in self.module.modules()]
        self.module.eval()
        try:
            yield
        finally:
            for part, training in modes:
                part.training = training
