"""The fairness part of an audit."""

from collections.abc import Iterable, Sequence
from typing import Literal

import pandas as pd

from trustmo.core.labels import Label
from trustmo.results.record import NAN, Estimate, Number, Record, as_frame

Status = Literal["pass", "fail", "inconclusive", "undefined"]


class Measure(Estimate):
    """A metric's value. `n` counts the rows behind it, which for a rate is its denominator.

    `label` names the class that it refers to, where there are more than two.
    """

    metric: str
    label: Label | None = None
    n: int = 0


class GroupMeasure(Measure):
    attribute: str
    group: Label


class Summary(Estimate):
    """One figure for all the groups of an attribute."""

    attribute: str
    metric: str
    label: Label | None = None


class Disparity(Record):
    """A group against its reference: group minus reference, and group over reference."""

    attribute: str
    group: Label
    reference: Label | None
    metric: str
    label: Label | None = None
    value: Number = NAN
    reference_value: Number = NAN
    difference: Number = NAN
    difference_low: Number = NAN
    difference_high: Number = NAN
    ratio: Number = NAN
    ratio_low: Number = NAN
    ratio_high: Number = NAN
    p_value: Number = NAN
    status: Status = "undefined"
    rows_needed: Number = NAN
    note: str = ""


class GroupCount(Record):
    """A group's rows and, where there is a positive class, its unweighted confusion matrix."""

    attribute: str
    group: Label
    n: int
    unknown: bool = False
    true_positives: int | None = None
    false_positives: int | None = None
    false_negatives: int | None = None
    true_negatives: int | None = None


class Attribute(Record):
    name: str
    parts: tuple[str, ...]
    note: str = ""


class FairnessResult(Record):
    """Group metrics and the gaps between groups. The properties give them as DataFrames."""

    classes: tuple[Label, ...]
    pos_label: Label | None
    favorable_label: Label | None
    labels_assumed: bool
    limit: float
    confidence: float
    n_rows: int
    n_labelled: int
    weighted: bool
    attributes: tuple[Attribute, ...]
    group_counts: tuple[GroupCount, ...]
    overall_measures: tuple[Measure, ...]
    group_measures: tuple[GroupMeasure, ...]
    comparisons: tuple[Disparity, ...]
    summaries: tuple[Summary, ...]

    @property
    def by_group(self) -> pd.DataFrame:
        """Each metric for each group and intersection, with its interval."""
        columns = ["attribute", "group", "metric", "label", "n", "value", "low", "high", "note"]
        return self._frame(self.group_measures, columns)

    @property
    def overall(self) -> pd.DataFrame:
        """Each metric over all rows."""
        columns = ["metric", "label", "n", "value", "low", "high", "note"]
        return self._frame(self.overall_measures, columns)

    @property
    def disparities(self) -> pd.DataFrame:
        """Each group against the reference group, with a verdict."""
        return self._frame(self.comparisons, list(Disparity.model_fields))

    @property
    def summary(self) -> pd.DataFrame:
        """Figures for a whole attribute, such as `demographic_parity_difference`."""
        columns = ["attribute", "metric", "label", "value", "low", "high", "note"]
        return self._frame(self.summaries, columns)

    @property
    def counts(self) -> pd.DataFrame:
        """Each group's rows and confusion matrix."""
        return self._frame(self.group_counts, list(GroupCount.model_fields))

    def _frame(self, records: Iterable[Record], columns: Sequence[str]) -> pd.DataFrame:
        many_classes = len(self.classes) > 2
        return as_frame(records, [name for name in columns if name != "label" or many_classes])

    def __repr__(self) -> str:
        names = [attribute.name for attribute in self.attributes]
        return f"<FairnessResult for {names}: see .by_group, .disparities and .summary>"

    __str__ = __repr__
