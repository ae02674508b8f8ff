"""The reasons of many people, as tables and as a file."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints, divide
from trustmo.core.text import counted, escape_controls
from trustmo.explain.reasons.grouping import FeatureGroups
from trustmo.explain.reasons.wording import (
    Wording,
    checked_wording,
    group_value,
    worded,
    worded_group,
)
from trustmo.io.atomic import FilePath
from trustmo.io.spreadsheet import write_csv

_UNSTABLE = "Most other samples of the reference group do not give this reason."
_NO_REASON = "No column puts this person below the reference group. Review the decision by hand."


@dataclass(frozen=True, repr=False)
class ReasonCodes:
    """The result of `reason_codes`.

    Attributes
    ----------
    effects : DataFrame
        Every column's effect on each declined person's score, in `units`. Below 0 is adverse.
        The columns of one of `feature_groups` are summed under its name.
    units : str
        The scale of `effects`, such as "log-odds".
    reference : str
        The group that people are set against, in words.
    not_declined : Index
        The rows of X that got the favourable outcome, and so have no reasons.
    reading : str
        Which outcome was taken as favourable, and where any score was cut.
    exact : bool
        Whether `effects` come from the model's structure, by a closed form.
    note : str
        If not, why the model had to be called.

    Examples
    --------
    >>> import pandas as pd
    >>> import trustmo as tm
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = pd.DataFrame({"income": range(20, 60)})
    >>> model = LogisticRegression().fit(X, X.income > 35)
    >>> codes = tm.reason_codes(model, X.head(1), X, favorable_label=True)
    >>> codes.table.reason[0]
    'Income (20) is below the average of all applicants'
    >>> codes.reworded({"income": "An income of {value} is too low"}).table.reason[0]
    'An income of 20 is too low'
    """

    effects: pd.DataFrame
    units: str
    reference: str
    not_declined: pd.Index
    _rows: pd.DataFrame
    _ranks: Ints
    _stability: Floats
    _typical: Mapping[Hashable, Any]
    _wording: Wording = field(default_factory=dict)
    reading: str = ""
    exact: bool = False
    note: str = ""
    _groups: FeatureGroups | None = None

    @cached_property
    def table(self) -> pd.DataFrame:
        """One line for each reason, and one with a note for a person who has none.

        Returns
        -------
        DataFrame
            With `row`, `rank`, `feature`, `value`, `reason`, `effect`, `share`, `stability` and `note`.
            `share` is of all the person's adverse effects. `stability` is the share of other
            samples of the reference group under which the column is still a reason. For one of
            `feature_groups`, `value` is a text that lists its columns' values.
        """
        effects = self.effects.to_numpy()
        shares = divide(effects, np.minimum(effects, 0).sum(axis=1, keepdims=True))
        people, columns = np.nonzero(self._ranks)
        features, values, words = np.empty((3, len(people)), dtype=object)
        for j in np.unique(columns):
            lines, name = np.flatnonzero(columns == j), self.effects.columns[j]
            for line, pair in zip(lines, self._in_words(name, people[lines]), strict=True):
                features[line], (values[line], words[line]) = name, pair
        stability = self._stability[people, columns]
        without = np.flatnonzero(~self._ranks.any(axis=1))
        ranks = np.append(self._ranks[people, columns], np.zeros(len(without), int))
        rows = np.append(people, without)
        order = np.lexsort((ranks, rows))

        def column(given: np.ndarray, otherwise: object) -> pd.Series:
            whole = np.append(given, np.full(len(without), otherwise, given.dtype))
            return pd.Series(whole[order], dtype=given.dtype)

        return pd.DataFrame(
            {
                "row": pd.Series(self.effects.index[rows[order]].tolist(), dtype=object),
                "rank": pd.Series(ranks[order], dtype="Int64").mask(ranks[order] == 0),
                "feature": column(features, None),
                "value": column(values, None),
                "reason": column(words, ""),
                "effect": column(effects[people, columns], np.nan),
                "share": column(shares[people, columns], np.nan),
                "stability": column(stability, np.nan),
                "note": column(np.where(stability < 0.5, _UNSTABLE, "").astype(object), _NO_REASON),
            }
        ).assign(row=lambda table: table["row"].infer_objects())

    def _in_words(self, name: Any, people: Ints) -> list[tuple[Any, str]]:
        """These people's values of one column or group, each with its reason."""
        if self._groups and name in self._groups:
            members = self._groups[name]
            listed = (self._rows[member].iloc[people].tolist() for member in members)
            each = (dict(zip(members, own, strict=True)) for own in zip(*listed, strict=True))
            return [
                (group_value(own), worded_group(name, own, self._wording, self.reference))
                for own in each
            ]
        return [
            (value, worded(name, value, self._wording, self._typical, self.reference))
            for value in self._rows[name].iloc[people].tolist()
        ]

    @property
    def summary(self) -> pd.DataFrame:
        """How often each column is given as a reason.

        Returns
        -------
        DataFrame
            For each such column, the shares of people for whom it is `any` reason and the `first`
            reason, and its mean `stability`.
        """
        given, count = self._ranks > 0, len(self._ranks)
        table = pd.DataFrame(
            {
                "any": divide(given.sum(axis=0), count),
                "first": divide((self._ranks == 1).sum(axis=0), count),
                "stability": divide(
                    np.sum(self._stability, axis=0, where=given), given.sum(axis=0)
                ),
            },
            index=self.effects.columns.rename("feature"),
        )
        return table[given.any(axis=0)].sort_values("any", ascending=False, kind="stable")

    def reworded(self, wording: Wording) -> "ReasonCodes":
        """The same reasons in other words, with no further model calls.

        Parameters
        ----------
        wording : dict
            For each column, a text in which ``{value}`` is filled in, or a function of the value.
            A group's function gets a dict of its columns' values.

        Returns
        -------
        ReasonCodes
            A copy with the new wording.
        """
        changes = checked_wording(wording, list(self._rows.columns), self._groups or {})
        return replace(self, _wording={**self._wording, **changes})

    def to_csv(self, path: FilePath) -> Path:
        """Write `table`. No cell of the file runs as a formula in a spreadsheet.

        Parameters
        ----------
        path : str or Path
            The file to write.

        Returns
        -------
        Path
            The file that was written.
        """
        return write_csv(self.table, path)

    def __repr__(self) -> str:
        head = f"Reasons for {counted(len(self.effects), 'declined row')}, against {self.reference}"
        if len(self.not_declined):
            head += f"; {counted(len(self.not_declined), 'row')} not declined"
        if self.reading:
            head += f". {self.reading}"
        if self.note:
            head += f" The effects are estimates from model calls, since {self.note}."
        shown = self.table[["row", "rank", "reason", "stability"]]
        if len(shown):
            head += f"\n{shown.to_string(index=False, max_rows=16)}"
        return escape_controls(head)
