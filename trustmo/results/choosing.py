"""The evidence for choosing between explanation methods."""

from trustmo.core.labels import Label
from trustmo.results.evidence import Status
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


class SanityCheck(Record):
    """One method's further checks. Where an estimate is NaN, its note says why.

    `truth_agreement` is the mean cosine with the true attributions of an additive stand-in for the
    model. `randomized_change` is 0 for attributions that stay the same when the model is a random
    one, and 1 for unrelated ones. `randomized_status` is "undefined" if that check was not run.
    """

    method: str
    sensitivity: Estimate
    worst_sensitivity: Estimate
    truth_agreement: Estimate
    randomized_change: Estimate
    randomized_status: Status


class Recommendation(Record):
    """`method` is None where no method earns trust, and where those in `tied` cannot be told apart.

    `measure` decided between the method and its closest `rival`. `difference` is the method's score
    minus the rival's, with an interval that allows for every pair and measure that was compared.
    """

    method: str | None
    title: str
    detail: str
    tied: tuple[str, ...] = ()
    measure: str | None = None
    rival: str | None = None
    difference: Estimate = Estimate()

    @property
    def methods(self) -> tuple[str, ...]:
        """The recommended method, or all the tied ones."""
        return self.tied if self.method is None else (self.method,)

    def __str__(self) -> str:
        return f"{self.title}. {self.detail}"
