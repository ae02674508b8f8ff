"""The result of checking an audit against a policy."""

from pathlib import Path

import pandas as pd

from trustmo.io.atomic import FilePath, written
from trustmo.policy import formats
from trustmo.results.policy import Outcome, PolicyRecord
from trustmo.results.record import as_frame


class PolicyResult:
    """True only where every rule passes, so ``assert result.check(policy)`` is a gate.

    Parameters
    ----------
    record : PolicyRecord
        The verdict as plain data. `Audit.check` supplies it.

    Examples
    --------
    >>> import trustmo as tm
    >>> result = tm.audit_predictions(None, [1, 1, 1, 0] * 50, sensitive_features=["a", "b"] * 100)
    >>> rule = {"metric": "demographic_parity_ratio", "min": 0.8}
    >>> result.check(tm.Policy.from_dict({"rule": [rule]})).status
    'fail'
    """

    def __init__(self, record: PolicyRecord) -> None:
        self.record = record

    @property
    def status(self) -> Outcome:
        """ "fail" if any rule fails, "pass" if all pass, and otherwise "inconclusive"."""
        return self.record.status

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each figure that a rule is about. `ground` says why it did not pass."""
        columns = [
            "rule",
            "metric",
            "subject",
            "requirement",
            "value",
            "low",
            "high",
            "status",
            "note",
            "ground",
        ]
        return as_frame(self.record.checks, columns)

    def to_junit(self, path: FilePath | None = None) -> str | Path:
        """Write the verdict as JUnit XML, with a test case for each check.

        Parameters
        ----------
        path : str or path, optional
            Where to write it.

        Returns
        -------
        Path or str
            The file's path, or with no `path` the text itself.
        """
        return written(formats.as_junit(self.record), path)

    def to_markdown(self, path: FilePath | None = None) -> str | Path:
        """Write the verdict as a Markdown summary.

        Parameters
        ----------
        path : str or path, optional
            Where to write it.

        Returns
        -------
        Path or str
            The file's path, or with no `path` the text itself.
        """
        return written(formats.as_markdown(self.record), path)

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        return formats.as_text(self.record)
