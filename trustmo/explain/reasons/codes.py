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
from trustmo.explain.reasons.wording import Wording, checked_wording, worded
from trustmo.io.atomic import FilePath
from trustmo.io.spreadsheet import write_csv

_COLUMNS = ["row", "rank", "feature", "value", "reason", "effect", "share", "stability", "note"]
_UNSTABLE = "Most other samples of the reference group do not give this reason."
_NO_REASON = "No column puts this person below the reference group. Review the decision by hand."


@dataclass(frozen=True, repr=False)
class ReasonCodes:
    """The result of `reason_codes`.

    Attributes
    ----------
    effects : DataFrame
        Every column's effect on each declined person's score, in `units`. Below 0 is adverse.
    units : str
        The scale of `effects`, such as "log-odds".
    reference : str
        The group that people are set against, in words.
    not_declined : Index
        The rows of X that got the favourable outcome, and so have no reasons.
    reading : str
        Which outcome was taken as favourable, and where any score was cut.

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

    @cached_property
    def table(self) -> pd.DataFrame:
        """One line for each reason, and one with a note for a person who has none.

        Returns
        -------
        DataFrame
            With `row`, `rank`, `feature`, `value`, `reason`, `effect`, `share`, `stability` and `note`.
            `share` is of all the person's adverse effects. `stability` is the share of other
            samples of the reference group under which the column is still a reason.
        """
        effects = self.effects.to_numpy()
        shares = divide(effects, np.minimum(effects, 0).sum(axis=1, keepdims=True))
        values = [column.tolist() for _, column in self._rows.items()]
        lines: list[list[Any]] = []
        for i, (row, ranks) in enumerate(zip(self.effects.index, self._ranks, strict=True)):
            for j in sorted(np.flatnonzero(ranks), key=ranks.__getitem__):
                column, value = self.effects.columns[j], values[j][i]
                words = worded(column, value, self._wording, self._typical, self.reference)
                figures = effects[i, j], shares[i, j], self._stability[i, j]
                note = _UNSTABLE if self._stability[i, j] < 0.5 else ""
                lines.append([row, ranks[j], column, value, words, *figures, note])
            if not ranks.any():
                lines.append([row, None, None, None, "", np.nan, np.nan, np.nan, _NO_REASON])
        types = {"rank": "Int64"} | dict.fromkeys(["effect", "share", "stability"], "float")
        table = pd.DataFrame(lines, columns=_COLUMNS, dtype=object).astype(types)
        return table.assign(row=table["row"].infer_objects())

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

        Returns
        -------
        ReasonCodes
            A copy with the new wording.
        """
        changes = checked_wording(wording, list(self.effects.columns))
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
        shown = self.table[["row", "rank", "reason", "stability"]]
        if len(shown):
            head += f"\n{shown.to_string(index=False, max_rows=16)}"
        return escape_controls(head)
