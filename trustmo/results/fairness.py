"""The fairness part of an audit."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from trustmo.core.labels import Label
from trustmo.results.criteria import FOR_AMOUNTS, FOR_CLASSES, FOR_INDIVIDUALS, Criterion
from trustmo.results.evidence import (
    CalibrationBin,
    Check,
    ClassRecall,
    ColumnRole,
    Similarity,
    Status,
    Subgroup,
)
from trustmo.results.impact import Impact, impacts
from trustmo.results.metrics import METRICS, Direction, Preference
from trustmo.results.missing import MAX_MISSING, NEGLIGIBLE, Cause, MissingData, MissingOutcomes
from trustmo.results.record import NAN, Estimate, Number, Record, as_frame
from trustmo.results.verdicts import Verdict, verdicts

Correction = Literal["audit", "attribute"]

_ESTIMATE = list(Estimate.model_fields)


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
    """One figure for all the groups of an attribute.

    `p_value` is the smallest adjusted p of any pair of groups on the rates behind it.
    """

    attribute: str
    metric: str
    label: Label | None = None
    p_value: Number = NAN


class Disparity(Record):
    """A group against its reference: group minus reference, and group over reference.

    `p_value` is adjusted as the audit's `correction` says; `p_unadjusted` and `z` are those of this
    pair alone. Accuracy and AUC are judged on `judged_ratio`, and amounts also on
    `standardized_difference`. `cause` says which missing data stands in the way of a verdict.
    `n` and `reference_n` count the rows behind the two values.
    """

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
    p_unadjusted: Number = NAN
    z: Number = NAN
    judged_ratio: Number = NAN
    judged_ratio_low: Number = NAN
    judged_ratio_high: Number = NAN
    standardized_difference: Number = NAN
    cause: Cause | None = None
    n: int | None = None
    reference_n: int | None = None

    @property
    def judged(self) -> Estimate:
        """The ratio that is held to the limit."""
        if math.isnan(self.judged_ratio):
            return Estimate(value=self.ratio, low=self.ratio_low, high=self.ratio_high)
        return Estimate(
            value=self.judged_ratio, low=self.judged_ratio_low, high=self.judged_ratio_high
        )


class StratumDisparity(Disparity):
    """A comparison among people who are alike. With no `stratum`, it is pooled over all.

    It is `unmatched` where many of either group have no one alike in the other.
    """

    stratum: str | None = None
    unmatched: bool = False


class ThresholdGap(Summary):
    """A gap at another threshold, at which `selection_rate` of all rows would be selected."""

    threshold: Number
    selection_rate: Number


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
    """`unknown_spellings` counts the rows under each value that was read as "not known"."""

    name: str
    parts: tuple[str, ...]
    reference_named: bool = False
    note: str = ""
    unknown_share: float = 0.0
    unknown_spellings: dict[str, int] = Field(default_factory=dict)


class FairnessResult(Record):
    """Group metrics and the gaps between groups. The properties give them as DataFrames.

    A regression has no `classes`. `legitimate` names the columns of conditional parity, and
    `matched_on` those of them on whose exact values people were matched.
    """

    classes: tuple[Label, ...] = ()
    pos_label: Label | None = None
    favorable_label: Label | None = None
    labels_assumed: bool = False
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
    class_recalls: tuple[ClassRecall, ...] = ()
    legitimate: tuple[str, ...] = ()
    stratified: tuple[StratumDisparity, ...] = ()
    calibration_bins: tuple[CalibrationBin, ...] = ()
    threshold_gaps: tuple[ThresholdGap, ...] = ()
    similarities: tuple[Similarity, ...] = ()
    checks: tuple[Check, ...] = ()
    column_roles: tuple[ColumnRole, ...] = ()
    worst_subgroup: Subgroup | None = None
    correction: Correction = "attribute"
    better: Direction | None = None
    max_missing: float = MAX_MISSING
    missing_outcomes: tuple[MissingOutcomes, ...] = ()
    matched_on: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        rows: list[Measure | Disparity] = [
            *self.overall_measures,
            *self.group_measures,
            *self.comparisons,
            *self.stratified,
        ]
        if strays := {row.metric for row in rows} - set(METRICS):
            raise ValueError(f"there is no metric {min(strays)!r}")
        names = {attribute.name for attribute in self.attributes}
        for part in (self.group_counts, self.group_measures, self.comparisons):
            if {row.attribute for row in part} != names:
                raise ValueError("its tables do not cover its attributes")
        return self

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        return (*(FOR_CLASSES if self.classes else FOR_AMOUNTS), *FOR_INDIVIDUALS)

    @property
    def preference(self) -> Preference:
        """Which way each metric favours a group."""
        return Preference(bool(self.classes), self.pos_label, self.favorable_label, self.better)

    @property
    def selective_outcomes(self) -> bool:
        """Whether outcomes are known more often after one decision, by enough to matter."""
        everyone = [row for row in self.missing_outcomes if row.attribute is None]
        return any(row.selective and row.share() > NEGLIGIBLE for row in everyone)

    def missing_data(self) -> MissingData:
        """What each figure had to do without."""
        return MissingData(
            {attribute.name: attribute.unknown_share for attribute in self.attributes},
            self.missing_outcomes,
            [attribute.name for attribute in self.attributes if len(attribute.parts) == 1],
            self.classes,
            self.pos_label,
        )

    def verdicts(self) -> list[Verdict]:
        """The worst verdict of any group, for each attribute and criterion."""
        rows = [*self.comparisons, *self.stratified]
        return verdicts(self.attributes, self.criteria, rows, self.checks, self.n_labelled > 0)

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

    @property
    def impact_ratios(self) -> pd.DataFrame:
        """Each group's selection or scoring rate over the highest, with no test or verdict."""
        return self._frame(impacts(self), list(Impact.model_fields))

    @property
    def definitions(self) -> pd.DataFrame:
        """Each definition of fairness for each attribute: its status, or why it was not run."""
        rows = [
            (v.attribute, v.criterion.family, v.criterion.name, v.status, v.note)
            for v in self.verdicts()
        ]
        return pd.DataFrame(rows, columns=["attribute", "family", "criterion", "status", "note"])

    @property
    def recalls(self) -> pd.DataFrame:
        """Each class's share of the rows, and its recall."""
        return as_frame(self.class_recalls, ["label", "n", "share", *_ESTIMATE])

    @property
    def conditional(self) -> pd.DataFrame:
        """Comparisons among people who are alike, on the legitimate columns or on the score."""
        return self._frame(self.stratified, ["stratum", *Disparity.model_fields])

    @property
    def calibration(self) -> pd.DataFrame:
        """Each group's share of true positives in each range of scores."""
        columns = ["attribute", "group", "from_score", "to_score", "mean_score", "n"]
        return as_frame(self.calibration_bins, [*columns, "value", "low", "high"])

    @property
    def thresholds(self) -> pd.DataFrame:
        """How the gaps change with the threshold."""
        columns = ["attribute", "threshold", "selection_rate", "metric", *_ESTIMATE]
        return as_frame(self.threshold_gaps, columns)

    @property
    def similarity(self) -> pd.DataFrame:
        """Nearest-neighbour consistency, and the share of decisions that flip with an attribute."""
        return as_frame(self.similarities, ["attribute", "group", "metric", "n", *_ESTIMATE])

    @property
    def sources(self) -> pd.DataFrame:
        """For each column: how well it predicts an attribute, its use, and its share of the gap."""
        return as_frame(self.column_roles, list(ColumnRole.model_fields), ["proxy", "contribution"])

    def _frame(self, records: Iterable[Record], columns: Sequence[str]) -> pd.DataFrame:
        many_classes = len(self.classes) > 2
        return as_frame(records, [name for name in columns if name != "label" or many_classes])

    def __repr__(self) -> str:
        names = [attribute.name for attribute in self.attributes]
        return f"<FairnessResult for {names}: see .by_group, .disparities and .summary>"

    __str__ = __repr__
