"""The part of an estimator whose members are networks: their inputs, outputs and combination."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from trustmo.core.arrays import Floats
from trustmo.core.types import ColumnLike, TableLike
from trustmo.core.validation import check_count, check_positive
from trustmo.ensemble.base import TableClassifier, TableEstimator, TableRegressor
from trustmo.ensemble.combining import Combiner
from trustmo.ensemble.encoding import Encoder
from trustmo.ensemble.networks import Networks, Training

_FEWEST_IN_A_BATCH, _MOST_BATCHES = 32, 50  # An epoch takes about 50 steps at most.


class NetworkEnsemble(TableEstimator):
    """Members are trained and combined in `_linked` units, and shown in the user's."""

    hidden_units: int
    learning_rate: float
    _genes: Floats
    _combiner: Combiner

    def member_outputs(self, X: TableLike) -> Floats:
        """Give each member's own output, before the members are combined.

        Parameters
        ----------
        X : DataFrame or array-like
            The rows to predict, with the columns that were given to `fit`.

        Returns
        -------
        ndarray of shape (n_members, n_rows, n_classes)
            Each member's probability of each class. A regression has one column, the amount.

        Examples
        --------
        >>> import trustmo as tm
        >>> X, y = [[i] for i in range(20)], ["no"] * 10 + ["yes"] * 10
        >>> model = tm.ensemble.NegativeCorrelationClassifier(3, epochs=2).fit(X, y)
        >>> model.member_outputs(X).shape
        (3, 20, 2)
        """
        return self._restored(self._members(self._genes, self._encoded(self._table(X))))

    def _prepared(self, X: TableLike, y: ColumnLike) -> tuple[Floats, Floats]:
        """The inputs as `[row, input]`, and the targets as `[row, output]`."""
        table, targets = self._targets(X, y)
        self._encoder = Encoder.of(table)
        inputs = self._encoded(table)
        hidden = check_count("hidden_units", self.hidden_units)
        self._networks = Networks(inputs.shape[1], hidden, targets.shape[1])
        return inputs, targets

    def _plan(self, epochs: int, n_rows: int, weight_decay: float = 0.0) -> Training:
        rate = check_positive("learning_rate", self.learning_rate)
        batch = max(_FEWEST_IN_A_BATCH, n_rows // _MOST_BATCHES)
        return Training(check_count("epochs", epochs), batch, rate, weight_decay)

    def _encoded(self, table: pd.DataFrame) -> Floats:
        return self._encoder.for_networks(table)

    def _members(self, genes: Floats, inputs: Floats) -> Floats:
        return self._linked(self._networks.outputs(genes, inputs)).mT

    def _outputs(self, table: pd.DataFrame) -> Floats:
        return self._restored(self._combiner(self._members(self._genes, self._encoded(table))))

    def _targets(self, X: TableLike, y: ColumnLike) -> tuple[pd.DataFrame, Floats]:
        raise NotImplementedError

    def _linked(self, raw: Floats) -> Floats:
        return raw

    def _restored(self, outputs: Floats) -> Floats:
        return outputs


class NetworkClassifier(TableClassifier, NetworkEnsemble):
    def _targets(self, X: TableLike, y: ColumnLike) -> tuple[pd.DataFrame, Floats]:
        table, codes = self._training_data(X, y)
        return table, np.eye(len(self.classes_))[codes]

    def _linked(self, raw: Floats) -> Floats:
        return softmax(raw, axis=1)


class NetworkRegressor(TableRegressor, NetworkEnsemble):
    """Members learn the standardised outcome, or that of its logarithm."""

    def _targets(self, X: TableLike, y: ColumnLike) -> tuple[pd.DataFrame, Floats]:
        table, amounts = self._training_data(X, y)
        self._logarithmic = self._takes_logarithms(amounts)
        values = np.log(amounts) if self._logarithmic else amounts
        self._centre, self._spread = values.mean(), values.std()
        return table, ((values - self._centre) / (self._spread or 1))[:, None]

    def _takes_logarithms(self, amounts: Floats) -> bool:
        return False

    def _restored(self, outputs: Floats) -> Floats:
        values = self._centre + self._spread * outputs
        return np.exp(np.minimum(values, 700)) if self._logarithmic else values
