"""Calls the model on mixed rows, which works for any model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats, Ints, divide
from trustmo.core.codebook import Codebook
from trustmo.core.errors import LimitError
from trustmo.core.seeds import stream
from trustmo.explain.least_squares import LeastSquares
from trustmo.explain.masker import Coded, CodedMasker, Masker
from trustmo.explain.structure.base import ValueFunction
from trustmo.explain.structure.encoder import batches
from trustmo.explain.structure.permutations import count_donors, shapley_values
from trustmo.models.cache import PredictionCache
from trustmo.models.model import Model

MAX_FEATURES = 500
_NUMBERS_AT_ONCE = 1_000_000


@dataclass
class ModelCalls(ValueFunction):
    """The base of every value function that mixes rows. Subclasses only get there sooner.

    To evaluate mixes of your own by the quickest way, as KernelSHAP and LIME need to::

        book, (background, rows) = Codebook.of(values.background, frame)
        predict = values.coded(book)     # encodes each level once
        predict(np.where(masks, background[donor], rows[row]))     # [mix, output], in `unit`

    Each feature may take any of its levels in the book. For a network, `masker(...).drops` is
    quicker still where every background row is wanted, and `mean_drops` averages that.

    `model` gives the outputs in `unit`. Of a background with more than `most_donors` rows, a
    sample stands in for the rest; without that limit only Shapley values sample it. `pairs`
    fixes their pairs of permutations for each donor, where rough values will do.
    """

    model: Model
    background: pd.DataFrame
    seed: int
    unit: str
    reason: str = ""
    most_donors: int | None = None
    pairs: int | None = None

    exact = False

    def __post_init__(self) -> None:
        if (n_features := self.background.shape[1]) > MAX_FEATURES:
            raise LimitError(
                f"The model takes {n_features:,} features, and explanations with no closed form "
                f"are limited to {MAX_FEATURES}."
            )
        n_rows = len(self.background)
        counts = count_donors(n_features, n_rows), self._n_donors
        self.note = self.reason
        if min(counts) < n_rows:
            self.note += (
                f"; of the {n_rows:,} background rows, Shapley values take a sample of "
                f"{counts[0]:,}, and all else one of {counts[1]:,}"
                if counts[0] < n_rows
                else f"; all but Shapley values take a sample of {counts[1]:,} background rows"
            )

    @property
    def base_values(self) -> Floats:
        return self._background_outputs.mean(axis=0)

    def outputs(self, rows: pd.DataFrame) -> Floats:
        return self.model.outputs(rows)

    def coded(self, book: Codebook) -> Coded:
        return PredictionCache(book, self.model)

    def masker(self, rows: pd.DataFrame, targets: Ints, n_donors: int) -> Masker:
        return CodedMasker(self.coded, self.background.iloc[self._donors(n_donors)], rows, targets)

    def shapley(self, rows: pd.DataFrame, targets: Ints) -> Floats:
        n_features = rows.shape[1]
        n_donors = count_donors(n_features, len(self.background))
        maskers = self._maskers(rows, targets, n_donors)
        values = np.vstack(
            [shapley_values(masker, n_features, self.seed, self.pairs) for _, masker in maskers]
        )
        outputs, base = self.outputs(rows)[np.arange(len(rows)), targets], self.base_values[targets]
        rounding = 1e-13 * (np.abs(outputs) + np.abs(base) + np.abs(values).sum(axis=1))
        values[np.abs(values) <= rounding[:, None]] = 0
        # A sample's mean output is not quite the background's. The features in play share the rest.
        rest, shares = outputs - base - values.sum(axis=1), np.abs(values)
        idle = (np.abs(rest) > rounding) & ~values.any(axis=1)
        if idle.any() and n_donors < len(self.background):
            # The sample missed every row with another output, so those show what is in play.
            seen = self._background_outputs
            ends = self.background.iloc[np.unique([seen.argmin(axis=0), seen.argmax(axis=0)])]
            shares[idle] = np.abs(self.with_background(ends).shapley(rows[idle], targets[idle]))
        return values + rest[:, None] * np.nan_to_num(divide(shares, shares.sum(axis=1)[:, None]))

    def least_squares(self, rows: pd.DataFrame, targets: Ints) -> Floats:
        plan = LeastSquares.plan(rows.shape[1], self._n_donors, self.seed)
        return np.vstack([plan(m) for _, m in self._maskers(rows, targets, self._n_donors)])

    def mean_drops(self, rows: pd.DataFrame, targets: Ints, masks: Bools) -> Floats:
        found = np.empty((len(rows), masks.shape[-2]))
        step = max(1, _NUMBERS_AT_ONCE // max(1, self._n_donors * masks.shape[-2]))
        for part, masker in self._maskers(rows, targets, self._n_donors):
            block = np.arange(len(masker.outputs))
            for some in np.split(block, block[step::step]):
                own = masks if masks.ndim == 2 else masks[part][some]
                found[part][some] = masker.drops(some, own).mean(axis=1)
        return found

    def with_background(self, background: pd.DataFrame) -> Self:
        return replace(self, background=background)

    def _maskers(
        self, rows: pd.DataFrame, targets: Ints, n_donors: int
    ) -> Iterator[tuple[slice, Masker]]:
        """One for each block of rows, which bounds memory."""
        for part in batches(len(rows), self._numbers_a_row):
            yield part, self.masker(rows.iloc[part], targets[part], n_donors)

    @property
    def _numbers_a_row(self) -> int:
        return self.background.shape[1]

    @property
    def _n_donors(self) -> int:
        return min(len(self.background), self.most_donors or len(self.background))

    @cached_property
    def _background_outputs(self) -> Floats:
        return self.outputs(self.background)

    def _donors(self, count: int) -> Ints:
        """One row from each equal slice of the outputs, which varies less than a plain sample."""
        n_rows = len(self.background)
        if count == n_rows:
            return np.arange(n_rows)
        outputs, rng = self._background_outputs, stream(self.seed, "donors")
        order = np.lexsort((rng.random(n_rows), outputs.max(axis=1), outputs.argmax(axis=1)))
        return order[((np.arange(count) + rng.random()) * n_rows / count).astype(np.intp)]
