"""Calls the model on mixed rows, which works for any model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.explain.least_squares import LeastSquares
from trustmo.explain.masker import Masker
from trustmo.explain.structure.base import ValueFunction
from trustmo.models.model import Model


@dataclass
class ModelCalls(ValueFunction):
    model: Model
    background: pd.DataFrame
    seed: int
    unit: str
    note: str = ""
    exact: bool = False

    @property
    def base_values(self) -> Floats:
        return self.model.outputs(self.background).mean(axis=0)

    def outputs(self, rows: pd.DataFrame) -> Floats:
        return self.model.outputs(rows)

    def shapley(self, rows: pd.DataFrame, targets: Ints) -> Floats:
        raise NotImplementedError

    def least_squares(self, rows: pd.DataFrame, targets: Ints) -> Floats:
        plan = LeastSquares.plan(rows.shape[1], len(self.background), self.seed)
        return plan(Masker(self.model, self.background, rows, targets))

    def mean_drops(self, rows: pd.DataFrame, targets: Ints, masks: Bools) -> Floats:
        masker = Masker(self.model, self.background, rows, targets)
        row, donor = np.arange(len(rows))[:, None, None], np.arange(len(self.background))[:, None]
        mask = np.arange(masks.shape[-2])
        if masks.ndim == 3:
            mask = row * masks.shape[1] + mask
        return masker.drops(masks.reshape(-1, masks.shape[-1]), row, donor, mask).mean(axis=1)

    def with_background(self, background: pd.DataFrame) -> "ModelCalls":
        return replace(self, background=background)
