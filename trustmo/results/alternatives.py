"""The search for a less discriminatory alternative. Scores are on rows that it never saw."""

import pandas as pd

from trustmo.measures.criteria import FOR_CLASSES, PAIRWISE
from trustmo.results.record import Estimate, Number, Record, as_frame

# One value for each of a result's `measures`.
Point = tuple[Number, ...]
_TITLES = {
    "error": "Error",
    "selection_rate": "Selection rate",
    "class_recall": "Recall of the worse class",
} | {each.name: each.title for each in (*FOR_CLASSES, *PAIRWISE)}


def measure_title(name: str) -> str:
    return _TITLES.get(name, name)


class Change(Record):
    """`change` is the alternative's value minus the audited model's, with a paired interval."""

    measure: str
    attribute: str | None
    optimised: bool
    before: Number
    after: Number
    change: Estimate

    @property
    def verdict(self) -> str:
        if self.measure == "selection_rate":
            return ""
        sign = -1 if self.measure == "class_recall" else 1
        low, high = sorted((sign * self.change.low, sign * self.change.high))
        return "better" if high < 0 else "worse" if low > 0 else "unclear"


class Alternative(Record):
    """The ensemble that was best on `objective` within `cost` of the best accuracy in the search."""

    ensemble: int
    objective: str
    cost: float
    changes: tuple[Change, ...]

    @property
    def error(self) -> Change:
        return next(change for change in self.changes if change.measure == "error")

    @property
    def gains(self) -> list[Change]:
        """The clear gains on optimised measures that did not clearly lose on another attribute."""
        lost = {change.measure for change in self.changes if change.verdict == "worse"}
        return [
            c
            for c in self.changes
            if c.optimised and c.verdict == "better" and c.measure not in lost
        ]


class Link(Record):
    """How two measures move together along the front: below 0, they conflict."""

    first: str
    second: str
    ncie: Number


class SearchLog(Record):
    """`folds` is 0 where the model could not be retrained, and so was not cross-fitted.

    `threshold` is the calibrated chance at which the model, and so each alternative, decides.
    `n_unlabelled` audited rows had no outcome, nor had `n_inferred` training rows.
    """

    objectives: tuple[str, ...]
    algorithm: str
    population: int
    generations: int
    members_tried: int
    ensembles: int
    timed_out: bool
    rows: dict[str, int]
    folds: int
    threshold: float
    min_class_rows: int
    ignored_groups: tuple[str, ...]
    attributes_as_inputs: tuple[str, ...]
    n_unlabelled: int = 0
    n_inferred: int = 0


class AlternativesResult(Record):
    """Less discriminatory models, set against the audited one.

    Attributes
    ----------
    measures : tuple
        What the values of each point are: a measure, and its attribute if it is a disparity.
    log : SearchLog
        What was searched, and on which rows.

    Examples
    --------
    >>> import trustmo as tm
    >>> X, y = tm.datasets.load_german(return_X_y=True)
    >>> def short_loans(rows):
    ...     return (rows["duration_months"] <= 24).map({True: "good", False: "bad"})
    >>> result = tm.audit(
    ...     short_loans, X[700:], y[700:], sensitive_features="sex", favorable_label="good",
    ...     explainers=[], X_train=X[:700], y_train=y[:700], alternatives={"generations": 2},
    ... )
    >>> result.alternatives.points["kind"].iloc[0]
    'audited'
    """

    measures: tuple[tuple[str, str | None], ...]
    audited: Point
    front: tuple[Point, ...]
    alternatives: tuple[Alternative, ...]
    retrained: tuple[Point, ...]
    retraining_note: str
    links: tuple[Link, ...]
    log: SearchLog

    @property
    def best(self) -> Alternative | None:
        """Of the cheapest alternatives with a clear gain, the one with the largest."""
        gaining = [each for each in self.alternatives if each.gains]

        def rank(each: Alternative) -> tuple[float, float]:
            return each.cost, -max(abs(gain.change.value) for gain in each.gains)

        return min(gaining, key=rank, default=None)

    @property
    def changes(self) -> pd.DataFrame:
        """Each alternative against the audited model, on every measure."""
        tables = [
            as_frame(each.changes, [*Change.model_fields, "verdict"], ["change"]).assign(
                ensemble=each.ensemble
            )
            for each in self.alternatives
        ]
        return pd.concat(tables, ignore_index=True)

    @property
    def points(self) -> pd.DataFrame:
        """The audited model, its retrained copies and the ensembles of the front."""
        kinds = {"audited": [self.audited], "retrained": self.retrained, "front": self.front}
        names = [
            f"{name} ({attribute})" if attribute else name for name, attribute in self.measures
        ]
        rows = [(kind, *point) for kind, points in kinds.items() for point in points]
        return pd.DataFrame(rows, columns=["kind", *names])

    @property
    def conflicts(self) -> pd.DataFrame:
        """NCIE for each pair of measures along the front: below 0, they conflict."""
        return as_frame(self.links, list(Link.model_fields))

    def __repr__(self) -> str:
        return "<AlternativesResult: see .best, .changes, .points and .conflicts>"

    __str__ = __repr__
