"""Fills the result's tables for one attribute from its series."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trustmo.core.arrays import Ints
from trustmo.core.groups import Groups
from trustmo.fairness.disparities import Compared, Standard, compare
from trustmo.fairness.gaps import largest_gaps
from trustmo.fairness.series import Series
from trustmo.results.fairness import Disparity, GroupMeasure, Measure, Summary
from trustmo.results.metrics import CRITERIA, METRICS

_UNKNOWN_NOTE = "group not recorded; kept out of the comparisons"


@dataclass(frozen=True)
class AttributeTables:
    """`rows` and `labelled` count each group's rows, and those with a known outcome."""

    groups: Groups
    series: Sequence[Series]
    rows: Ints
    labelled: Ints
    positive_is_favorable: bool = True

    def measures(self) -> list[GroupMeasure]:
        labels = [*self.groups.labels, *([self.groups.unknown_label] if self.rows[-1] else [])]
        found = []
        for series in self.series:
            notes = self._reasons(series)
            notes[-1] = "; ".join(filter(None, [_UNKNOWN_NOTE, notes[-1]]))
            found += [
                GroupMeasure(
                    attribute=self.groups.name, group=label, note=notes[i], **_entry(series, i)
                )
                for i, label in enumerate(labels)
            ]
        return found

    def comparisons(self, standard: Standard, reference: int | None) -> list[Disparity]:
        return [
            row for subject in self._subjects() for row in compare(subject, standard, reference)
        ]

    def summaries(self, alpha: float) -> list[Summary]:
        subjects = {(subject.metric, subject.label): subject for subject in self._subjects()}
        return [
            row
            for criterion in CRITERIA
            for metric, label in subjects
            if metric == criterion.metrics[0]
            for row in largest_gaps(
                criterion, [subjects[name, label] for name in criterion.metrics], alpha
            )
        ]

    def _subjects(self) -> list[Compared]:
        return [
            Compared(
                self.groups.name,
                series.metric,
                series.label,
                self.groups.labels,
                series.sample[:-1],
                self._reasons(series),
                METRICS[series.metric].higher_is_better(self.positive_is_favorable),
                repeats=sum(other.metric == series.metric for other in self.series),
            )
            for series in self.series
            if series.sample is not None and METRICS[series.metric].better
        ]

    def _reasons(self, series: Series) -> list[str]:
        return reasons(series, self.rows, self.labelled)


def reasons(series: Series, rows: Ints, labelled: Ints) -> list[str]:
    """Why each group has no value, or nothing where it has one."""
    conditions = {
        "": ~np.isnan(series.estimates.value),
        "no rows": rows == 0,
        "no rows with a known outcome": (labelled == 0) & (series.n == 0),
        "only rows of weight 0": (series.n > 0) & (series.sample is not None),
    }
    return np.select(list(conditions.values()), list(conditions), series.lacking).tolist()


def overall_measures(series: Sequence[Series], rows: int, labelled: int) -> list[Measure]:
    sizes = np.array([rows]), np.array([labelled])
    return [Measure(note=reasons(one, *sizes)[0], **_entry(one, 0)) for one in series]


def _entry(series: Series, i: int) -> dict[str, Any]:
    value, low, high = series.estimates
    return {
        "metric": series.metric,
        "label": series.label,
        "n": int(series.n[i]),
        "value": value[i],
        "low": low[i],
        "high": high[i],
    }
