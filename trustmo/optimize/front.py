"""A table of trade-offs, and the ways to choose one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats
from trustmo.core.errors import InputError, InputTypeError
from trustmo.core.text import listing, quantity
from trustmo.core.validation import check_choice, check_number
from trustmo.optimize.preferences import physical_programming
from trustmo.optimize.selection import best_on, knee, normalised

# The knee, an objective's name, or for some objectives a weight or six limits of preference.
Choice = str | Mapping[str, float] | Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class ParetoFront:
    """A table of trade-offs, from which one solution can be chosen.

    Parameters
    ----------
    objectives : DataFrame
        A row for each solution, and a column for each objective.
    maximised : tuple of str, optional
        The objectives on which higher is better. The others are minimised.

    Attributes
    ----------
    minimised : ndarray
        The objectives, with the sign of each maximised one turned.

    Examples
    --------
    >>> table = pd.DataFrame({"cost": [0, 0.2, 0.6, 1], "risk": [1, 0.3, 0.2, 0]})
    >>> front = ParetoFront(table)
    >>> front.choose("knee"), front.choose("risk"), front.choose("cost", {"risk": 0.25})
    (1, 3, 2)
    """

    objectives: pd.DataFrame
    maximised: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.objectives, pd.DataFrame):
            raise InputTypeError(
                "objectives must be a DataFrame, with a column for each objective."
            )
        names = (self.maximised,) if isinstance(self.maximised, str) else tuple(self.maximised)
        object.__setattr__(self, "maximised", names)

    def __len__(self) -> int:
        return len(self.objectives)

    @property
    def minimised(self) -> Floats:
        """The objectives with less always better; an undefined one is worst, or else ignored."""
        signs = np.where(self.objectives.columns.isin(self.maximised), -1.0, 1.0)
        points = self.objectives * signs
        return points.fillna(points.max()).fillna(0).to_numpy(dtype=float)

    def choose(
        self, by: Choice, limits: Mapping[str, float] | None = None, among: Bools | None = None
    ) -> int:
        """Choose one of the solutions that are no worse than the limits.

        Parameters
        ----------
        by : str or dict
            "knee", an objective's name, or a dict that gives objectives either weights or six
            limits each, from best to worst, for `physical_programming`.
        limits : dict, optional
            The worst value to accept on each of some objectives.
        among : ndarray of bool, optional
            The solutions that may be chosen. By default all may.

        Returns
        -------
        int
            The index of the chosen solution, counting rows from 0.

        Examples
        --------
        >>> front = ParetoFront(pd.DataFrame({"cost": [0, 0.2, 1], "risk": [1, 0.3, 0]}))
        >>> front.choose({"cost": 1, "risk": 1})
        1
        """
        allowed = np.flatnonzero(self._within(limits or {}, among))
        names, points = list(self.objectives.columns), self.minimised
        asked = list(by) if isinstance(by, Mapping) else names if by == "knee" else [by]
        # An undefined value could be anything, so such a solution is the last resort.
        n_missing = self.objectives.loc[:, self.objectives.columns.isin(asked)].isna().sum(axis=1)
        allowed = allowed[n_missing.iloc[allowed] == n_missing.iloc[allowed].min()]
        if isinstance(by, Mapping):
            for name in by:
                check_choice("objective", name, names)
            if any(np.ndim(value) for value in by.values()):
                columns = [names.index(name) for name in by]
                ranges = [np.multiply(by[n], -1 if n in self.maximised else 1) for n in by]
                costs = physical_programming(points[allowed][:, columns], ranges)
                return int(allowed[costs.argmin()])
            # Scaled over the whole front, so that a limit does not change what a weight means.
            return int(allowed[np.argmin(normalised(points)[allowed] @ self._weights(by))])
        check_choice("choice", by, ["knee", *names])
        points = points[allowed]
        return int(allowed[knee(points) if by == "knee" else best_on(points, names.index(by))])

    def _weights(self, given: Mapping[str, Any]) -> Floats:
        weights = np.array(
            [check_number(f"The weight of {name}", given.get(name, 0)) for name in self.objectives]
        )
        if weights.min() < 0 or not 0 < weights.sum() < np.inf:
            raise InputError(f"Weights must not be negative, or all 0, but got {dict(given)}.")
        return weights

    def _within(self, limits: Mapping[str, float], among: Bools | None) -> Bools:
        among = np.ones(len(self), dtype=bool) if among is None else among
        allowed, best = among.copy(), []
        for name, limit in limits.items():
            check_choice("objective", name, self.objectives.columns)
            sign = -1 if name in self.maximised else 1
            values = sign * self.objectives[name]
            allowed &= (values <= sign * check_number(name, limit) + 1e-12).to_numpy()
            best.append(f"the best {name} is {quantity(sign * values[among].min())}")
        if not allowed.any():
            each = "each on its own, " if len(best) > 1 else ""
            raise InputError(f"No solution meets the limits {dict(limits)}: {each}{listing(best)}.")
        return allowed
