"""MOFAE's trade-offs as users see them, and the choice of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import moocore
import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.core.errors import InputError
from trustmo.core.text import counted, printable, quantity
from trustmo.core.validation import check_choice, check_number
from trustmo.explain.mofae.engine import Solutions
from trustmo.optimize.front import Choice, ParetoFront

EXTREMES = {"most_faithful": "faithfulness", "most_stable": "sensitivity", "simplest": "complexity"}


def objective_table(minimised: Floats, names: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame(minimised, columns=list(names)).rename_axis("solution")
    return table.assign(faithfulness=-table["faithfulness"]) + 0.0


def why_undefined(objectives: pd.DataFrame) -> str:
    if objectives["faithfulness"].isna().all():
        return "The model is flat here: removing features does not change its output."
    if objectives["sensitivity"].isna().all():
        return "Sensitivity is undefined: too few other rows share this row's predicted class."
    return ""


def unbeaten(solutions: Solutions) -> Ints:
    """The solutions that no other dominates on the held-out probes, the most faithful first."""
    points = ParetoFront(pd.DataFrame(solutions.held_out)).minimised
    kept = np.flatnonzero(moocore.is_nondominated(points))
    return kept[np.argsort(points[kept, 0], kind="stable")]


def choose(
    objectives: pd.DataFrame,
    lengths: Floats | Ints,
    by: Choice | int | None,
    max_features: float | None,
    limits: Mapping[str, float],
) -> int:
    """`lengths` counts each solution's features. With limits, the default is the most faithful."""
    if isinstance(by, int | np.integer):
        if limits or max_features is not None or not 0 <= by < len(objectives):
            raise InputError(
                f"A solution's number is from 0 to {len(objectives) - 1} and takes no limits, "
                f"but got {by}."
            )
        return int(by)
    if by is None:
        by = "most_faithful" if limits or max_features is not None else "knee"
    if not isinstance(by, Mapping):
        check_choice("choice", by, ["knee", *EXTREMES, *objectives.columns])
        by = EXTREMES.get(by, by)
    short: Bools | None = None
    if max_features is not None:
        short = lengths <= check_number("max_features", max_features)
        if not short.any():
            raise InputError(
                f"No solution has at most {max_features} features; the shortest has "
                f"{quantity(float(lengths.min()))}."
            )
    return ParetoFront(objectives, ("faithfulness",)).choose(by, limits, short)


@dataclass(frozen=True, repr=False)
class AttributionFront:
    """One row's explanations, none better than another on every objective.

    Attributes
    ----------
    attributions : DataFrame
        A row for each solution and a column for each feature, in the units of the model's output.
    objectives : DataFrame
        Each solution's scores, on subsets and neighbours that the search did not see.
    hypervolumes : tuple of float
        The search's progress, one value for each generation.
    explained : str
        The explained output, in words.
    note : str
        Why the objectives are undefined, where they are.

    Examples
    --------
    >>> import trustmo as tm
    >>> X, _ = tm.datasets.load_iris(return_X_y=True)
    >>> X = X.set_axis(["a", "b", "c", "d"], axis=1)
    >>> mofae = tm.MOFAE(lambda rows: 3 * rows.a + rows.b, X, task="regression")
    >>> front = mofae.front(X.iloc[0])
    >>> list(front.objectives)
    ['faithfulness', 'sensitivity', 'complexity']
    >>> front.select("most_faithful").abs().idxmax()
    'a'
    """

    attributions: pd.DataFrame
    objectives: pd.DataFrame
    hypervolumes: tuple[float, ...]
    explained: str
    note: str = ""

    def __len__(self) -> int:
        return len(self.objectives)

    def select(
        self, by: Choice | int | None = None, *, max_features: int | None = None, **limits: float
    ) -> pd.Series:
        """One solution's attributions. The Series is named after its row in `objectives`.

        Parameters
        ----------
        by : str, dict or int, optional
            A solution's number,
            "knee", "most_faithful", "most_stable", "simplest", an objective's name, or weights
            such as ``{"faithfulness": 3, "complexity": 1}``. The default is the knee or, where
            limits are given, the most faithful solution within them.
        max_features : int, optional
            The most features that may have an attribution other than 0.
        **limits
            The worst acceptable value of an objective, such as ``faithfulness=0.9``.

        Returns
        -------
        Series
            The chosen solution's attribution to each feature.
        """
        lengths = np.count_nonzero(self.attributions.to_numpy(), axis=1)
        return self.attributions.iloc[choose(self.objectives, lengths, by, max_features, limits)]

    def __repr__(self) -> str:
        return (
            f"<Front of {counted(len(self), 'explanation')} of {printable(self.explained)}: "
            "see .objectives, .attributions and .select()>"
        )
