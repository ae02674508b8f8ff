"""The four gradient explainers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError
from trustmo.core.seeds import stream
from trustmo.explain.gradients.columns import Columns, Encoded
from trustmo.explain.gradients.encoding import batches
from trustmo.explain.gradients.errors import NotApplicable
from trustmo.explain.gradients.heads import Head
from trustmo.explain.gradients.paths import integrate

_NOISE_SAMPLES = 50
_NOISE_SHARE = 0.1


@dataclass(frozen=True)
class Gradients:
    """Gradients in the model's own scaled input z. Build one with `differentiate`.

    Each method gives one value for each row and original column, and `target` is the column of
    `Model.outputs` to explain. `spread` is the range of each output on the reference data.
    """

    travels_once: ClassVar[bool] = True

    columns: Columns
    head: Head
    spread: Floats

    def gradient(self, rows: pd.DataFrame, target: int) -> Floats:
        """The slope at the row; of a one-hot block, only that of the row's own level."""

        def explain(at: Encoded) -> Floats:
            return self.columns.total(self.head.backward(at.z, target) * at.held, at.owners)

        return self._each_batch(rows, target, explain)

    def gradient_x_input(self, rows: pd.DataFrame, target: int) -> Floats:
        """The slope times z."""

        def explain(at: Encoded) -> Floats:
            products = self.head.backward(at.z, target) * at.z
            return self.columns.total(products * at.counted, at.owners)

        return self._each_batch(rows, target, explain)

    def integrated_gradients(
        self, rows: pd.DataFrame, target: int, background: pd.DataFrame
    ) -> Floats:
        """Shares of the row's output minus the background's mean output."""
        if not len(background):
            raise InputError("Integrated Gradients needs at least one background row.")

        def explain(at: Encoded) -> Floats:
            total = np.zeros((len(at.z), len(self.columns.encoder.call.columns)))
            for part in batches(len(background), self.head.width):
                base = self.columns.encode(background.iloc[part])
                # Either side may have found an owner that the other did not need.
                owners = np.maximum(at.owners, base.owners)
                for pairs in batches(len(at.z) * len(base.z), self.head.width):
                    row, start = np.divmod(np.arange(pairs.start, pairs.stop), len(base.z))
                    spread = float(self.spread[target])
                    shares = integrate(self.head, target, base.z[start], at.z[row], spread)
                    np.add.at(total, row, self.columns.total(shares, owners))
            return total / len(background)

        return self._each_batch(rows, target, explain)

    def smoothgrad(self, rows: pd.DataFrame, target: int, seed: int) -> Floats:
        """The mean gradient under noise. All rows get the same noise, so batches do not matter."""
        sigma = _NOISE_SHARE * (self.columns.seen.high - self.columns.seen.low)
        noise = sigma * stream(seed, "smoothgrad").normal(size=(_NOISE_SAMPLES, len(sigma)))

        def explain(at: Encoded) -> Floats:
            slopes = np.zeros_like(at.z)
            for shift in noise:
                slopes += self.head.backward(at.z + shift, target)
            return self.columns.total(slopes / len(noise) * at.held, at.owners)

        return self._each_batch(rows, target, explain)

    def _each_batch(
        self, rows: pd.DataFrame, target: int, explain: Callable[[Encoded], Floats]
    ) -> Floats:
        if not 0 <= target < len(self.spread):
            raise InputError(f"target must be from 0 to {len(self.spread) - 1}, but got {target}.")
        result = np.empty((len(rows), len(self.columns.encoder.call.columns)))
        with np.errstate(over="ignore", invalid="ignore"):
            for part in batches(len(rows), self.head.width):
                result[part] = explain(self.columns.encode(rows.iloc[part]))
        if not np.isfinite(result).all():
            raise NotApplicable("the model's gradient is too large to compute on some rows")
        return result
