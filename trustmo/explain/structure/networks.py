"""Mixes a network's rows in its first layer, which is a sum of one term for each column."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import sparse

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.core.codebook import Codebook
from trustmo.core.seeds import stream
from trustmo.explain.errors import NotApplicable
from trustmo.explain.gradients.heads import ACTIVATIONS
from trustmo.explain.masker import Coded, CodedMasker, Masker
from trustmo.explain.structure.calls import ModelCalls
from trustmo.explain.structure.encoded import MOST_HELD, level_rows
from trustmo.explain.structure.units import log_odds
from trustmo.explain.structure.weights import Weights

# A layer's values are worked out this many at a time, so that they stay in the processor's cache.
_CACHED_NUMBERS = 2**17


@dataclass(kw_only=True)
class NetworkCalls(ModelCalls):
    """Rows on which the weights do not give the model's outputs are left to the model itself."""

    weights: Weights

    def outputs(self, rows: pd.DataFrame) -> Floats:
        # Taken from the weights, since log-odds from a rounded probability are coarse.
        first = self.weights.network.layers[0]
        try:
            parts = self.weights.batches(len(rows))
            return np.vstack([self._head(first(self.weights.checked(rows.iloc[p]))) for p in parts])
        except NotApplicable:
            return super().outputs(rows)

    def coded(self, book: Codebook) -> Coded:
        levels = level_rows(book)
        if len(levels) * self._numbers_a_row > MOST_HELD:
            return super().coded(book)
        try:
            terms = self._terms(self._covering.covering(levels), levels)
        except NotApplicable:
            return super().coded(book)
        return partial(self._predict_coded, terms)

    def masker(self, rows: pd.DataFrame, targets: Ints, n_donors: int) -> Masker:
        if n_donors * self._numbers_a_row > MOST_HELD:
            return super().masker(rows, targets, n_donors)
        try:
            weights = self._covering.covering(rows)
            donors, own = (
                weights.by_column(self._encoded_donors(n_donors)),
                self._terms(weights, rows),
            )
        except NotApplicable:
            donor_rows = self.background.iloc[self._donors(n_donors)]
            return CodedMasker(super().coded, donor_rows, rows, targets)
        return NetworkMasker(self._head, self._widest, donors, own, targets)

    @cached_property
    def _covering(self) -> Weights:
        return self.weights.with_background(self.background)

    @cached_property
    def _encoded(self) -> dict[int, Floats]:
        return {}

    def _encoded_donors(self, count: int) -> Floats:
        if count not in self._encoded:
            self._encoded[count] = self.weights.checked(self.background.iloc[self._donors(count)])
        return self._encoded[count]

    @staticmethod
    def _terms(weights: Weights, rows: pd.DataFrame) -> Floats:
        parts = weights.batches(len(rows))
        return np.concatenate([weights.by_column(weights.checked(rows.iloc[p])) for p in parts])

    def _head(self, first: Floats) -> Floats:
        """The outputs in `unit`, from the first layer's values, which are overwritten."""
        network, values = self.weights.network, first
        for layer in network.layers[1:]:
            values = layer(ACTIVATIONS[network.activation][0](values))
        outputs = network.link.apply(values)
        return log_odds(outputs) if self.unit == "log-odds" else outputs

    def _predict_coded(self, terms: Floats, codes: Ints) -> Floats:
        n_slots, n_units = terms.shape[1:]
        flat, found = terms.reshape(-1, n_units), []
        for part in self.weights.batches(len(codes)):
            places = np.pad(codes[part], ((0, 0), (0, 1))) * n_slots + np.arange(n_slots)
            starts = np.arange(len(places) + 1) * n_slots
            chosen = (np.ones(places.size), places.ravel(), starts)
            found.append(self._head(sparse.csr_array(chosen, (len(places), len(flat))) @ flat))
        return np.vstack(found)

    @property
    def _widest(self) -> int:
        return max(self.background.shape[1], *(len(x.bias) for x in self.weights.network.layers))

    @property
    def _numbers_a_row(self) -> int:
        width, n_units = self.weights.network.layers[0].weights.shape
        return max(width, (self.background.shape[1] + 1) * n_units)


class NetworkMasker(Masker):
    """A mixed row's first layer is the row's own, plus its mask times the changes in the terms."""

    rows_together = 16

    def __init__(
        self,
        head: Callable[[Floats], Floats],
        width: int,
        donors: Floats,
        rows: Floats,
        targets: Ints,
    ) -> None:
        self.head, self.donors, self.rows, self.targets = head, donors, rows, targets
        self.donor_keys, self.row_keys = _keys(donors), _keys(rows)
        self.totals = rows.sum(axis=1)
        self.outputs = head(self.totals.copy())[np.arange(len(rows)), targets]
        self.n_donors, self.at_once = len(donors), max(1, _CACHED_NUMBERS // width)

    def _mixed(self, rows: Ints, donors: slice, masks: Bools) -> Floats:
        changes = self.donors[donors, :, None] - self.rows[rows].swapaxes(0, 1)
        changes[:, -1] = self.totals[rows]
        n_donors, n_slots, n_rows, n_units = changes.shape
        taken = np.ones((*masks.shape[:-1], n_slots))
        taken[..., :-1] = masks
        if masks.ndim == 4:
            first = taken @ changes.transpose(2, 0, 1, 3)
            outputs = self.head(first.reshape(-1, n_units)).reshape(*first.shape[:-1], -1)
            return outputs[np.arange(n_rows), :, :, self.targets[rows]]
        # Rows that share their masks share one larger product, which is quicker.
        first = taken @ changes.reshape(n_donors, n_slots, -1)
        outputs = self.head(first.reshape(-1, n_units)).reshape(*first.shape[:-1], n_rows, -1)
        return outputs[:, :, np.arange(n_rows), self.targets[rows]].transpose(2, 0, 1)

    def differs(self, rows: Ints) -> Bools:
        return self.row_keys[rows, None] != self.donor_keys


def _keys(terms: Floats) -> Floats:
    """`[row, column]`: one number that tells a column's terms apart."""
    return (terms[:, :-1] * stream(0, "term keys").normal(size=terms.shape[2])).sum(axis=2)
