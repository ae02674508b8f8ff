"""A regression's metrics by group."""

from collections.abc import Iterator

import numpy as np

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.fairness.series import Series
from trustmo.measures.metrics import Direction
from trustmo.models.outcomes import Amounts
from trustmo.stats.intervals import intervals_of
from trustmo.stats.means import Means
from trustmo.stats.tallies import share_of


def quantiles(values: Floats, shares: Floats | float, weight: Floats | None) -> Floats:
    return np.asarray(np.quantile(values, shares, weights=weight, method="inverted_cdf"))


def above_median(values: Floats, weight: Floats | None) -> Bools:
    """Strictly above, so rows that tie with the median do not count."""
    return values > quantiles(values, 0.5, weight)


def better_than_median(amounts: Amounts, better: Direction | None) -> Bools:
    """Above the median, unless lower amounts are better."""
    signed = -amounts.predicted if better == "lower" else amounts.predicted
    return above_median(signed, amounts.weight)


def amount_series(
    amounts: Amounts, high: Bools, codes: Ints, slots: int, alpha: float
) -> Iterator[Series]:
    def mean(values: Floats, least: float = -np.inf) -> Means:
        return Means.of(values, codes, slots, amounts.weight, (least, np.inf))

    error = amounts.predicted - amounts.true
    yield Series.of("mean_prediction", mean(amounts.predicted), alpha)
    yield Series.of("scoring_rate", share_of(high, codes, slots, amounts.weight), alpha)
    yield Series.of("mean_absolute_error", mean(np.abs(error), 0), alpha)
    squared = mean(error**2, 0)
    root = intervals_of(squared, alpha).mapped(np.sqrt)
    yield Series("root_mean_squared_error", None, root, squared.n, "no rows with a known outcome")
    yield Series.of("mean_error", mean(error), alpha)
    yield Series.of("mean_outcome", mean(amounts.true), alpha)
