"""Notices that a model was refitted after it was read."""

import numpy as np
import pandas as pd

from trustmo.core.codebook import Codebook
from trustmo.core.errors import ModelError
from trustmo.core.seeds import stream
from trustmo.models.model import Model

_N_ROWS = 64


class Fingerprint:
    """A model's outputs on mixed rows. On their training rows, two fits often agree."""

    def __init__(self, model: Model, background: pd.DataFrame) -> None:
        rng = stream(0, "fingerprint")
        book, (codes,) = Codebook.of(background.iloc[rng.integers(len(background), size=_N_ROWS)])
        self._model, self._rows = model, book.decode(rng.permuted(codes, axis=0))
        self._outputs = model.outputs(self._rows)
        # A model that draws random numbers has no fingerprint.
        self._repeats = self._matches()

    def check(self) -> None:
        if self._repeats and not self._matches():
            raise ModelError(
                "The model's outputs have changed since this Explainer was made. "
                "After you refit a model, make a new Explainer."
            )

    def _matches(self) -> bool:
        now, then = self._model.outputs(self._rows), self._outputs
        # Loose enough for single precision, added up in another order.
        tolerance = 1e-5 * np.abs(then).max()
        return now.shape == then.shape and bool((np.abs(now - then) <= tolerance).all())
