"""Records of the checks that go beyond group rates."""

from typing import Literal

from trustmo.core.labels import Label
from trustmo.results.record import NAN, Estimate, Number, Record

Status = Literal["pass", "fail", "inconclusive", "undefined"]


class ClassRecall(Estimate):
    """Of the `n` rows that truly are of a class, which are `share` of all, the share found."""

    label: Label
    n: int
    share: Number


class CalibrationBin(Estimate):
    """The share of true positives among a group's rows with scores in one range."""

    attribute: str
    group: Label
    from_score: Number
    to_score: Number
    mean_score: Number
    n: int


class Similarity(Estimate):
    """Consistency or a flip rate, over a sample of `n` rows. A `group` of None is everyone.

    Where the model is `random`, a flip rate counts only the change beyond the model's own.
    """

    metric: str
    attribute: str | None = None
    group: Label | None = None
    n: int = 0
    random: bool = False


class Check(Record):
    """The verdict on a criterion that has a test of its own. The note says what was seen."""

    criterion: str
    attribute: str
    status: Status
    note: str


class ColumnRole(Record):
    """One column's part in an attribute's gap.

    `proxy` is the AUC with which it picks out `proxy_group` on held-out rows. `use` is the mean
    change in the score when it is shuffled. `contribution` is its part of the score gap between
    `group` and `reference`, and `share` is that over the whole gap.
    """

    attribute: str
    column: str
    is_attribute: bool = False
    proxy: Estimate
    proxy_group: Label | None = None
    use: Number = NAN
    group: Label | None = None
    reference: Label | None = None
    contribution: Estimate = Estimate(note="needs the model")
    share: Number = NAN


class Subgroup(Record):
    """The worst-served subgroup on one half of the rows, measured on the other half."""

    conditions: tuple[str, ...]
    metric: str
    n: int
    searched_value: Number
    inside: Estimate
    outside: Estimate
    ratio: Estimate
    p_value: Number
    status: Status
    p_unadjusted: Number = NAN
