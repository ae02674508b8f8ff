"""The evidence for choosing between explanation methods."""

from trustmo.core.labels import Label
from trustmo.results.record import Estimate, Number, Record


class PairedTest(Record):
    """Student's paired test. Holm's correction runs over all the pairs on one quality."""

    quality: str
    first: str
    second: str
    n: int
    difference: Estimate
    p_value: Number


class Cost(Record):
    """For one explained row. A mixed row that repeats is predicted, and counted, once."""

    method: str
    model_calls: Number
    seconds: Number


class Agreement(Record):
    """The mean cosine of two methods' attributions, and how often their largest is the same."""

    first: str
    second: str
    cosine: Number
    same_top_feature: Number


class GroupScore(Record):
    """`difference` is from the other groups' rows, by Welch's test with Holm's correction."""

    attribute: str
    group: Label
    method: str
    quality: str
    n: int
    value: Estimate
    difference: Number
    p_value: Number


class Recommendation(Record):
    """`method` is None where no method earns trust."""

    method: str | None
    title: str
    detail: str

    def __str__(self) -> str:
        return f"{self.title}. {self.detail}"
