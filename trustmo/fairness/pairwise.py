"""The sixteen measures of Zhang et al., with intervals."""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from trustmo.fairness.disparities import MetricByGroup
from trustmo.fairness.gaps import PairGaps, pair_gaps, summary
from trustmo.measures.criteria import PAIRWISE
from trustmo.results.groups import Summary


def pairwise_measures(subjects: Mapping[str, MetricByGroup], alpha: float) -> Iterator[Summary]:
    """Each rises with every pair's gap, so the pairs' simultaneous intervals bound it."""

    @cache
    def gaps(term: tuple[str, ...], n_terms: int) -> PairGaps:
        return pair_gaps([subjects[name].sample for name in term], alpha / n_terms)

    for measure in PAIRWISE:
        total = np.zeros(3)
        for term in measure.terms:
            found = gaps(term, len(measure.terms))
            if measure.form == "difference":
                total += (found.mean_difference + found.largest_difference) / 2
            else:
                total += 1 - (found.mean_ratio + found.lowest_ratio)[[0, 2, 1]] / 2
        used = [subjects[name] for name in measure.rates]
        yield summary(measure.name, used, np.clip(total / len(used), 0, 1))
