"""Reason codes summed up over people, with nothing about any one of them."""

import pandas as pd

from trustmo.results.record import Number, Record, as_frame


class ReasonShare(Record):
    """The shares of declined people for whom a column is any reason, and the first."""

    feature: str
    any: Number
    first: Number
    stability: Number


class ReasonSummary(Record):
    """`n_explained` is a sample of the `n_declined`. Unless `exact`, `note` may say why not."""

    reference: str
    n_declined: int
    n_explained: int
    n_without_reason: int
    shares: tuple[ReasonShare, ...]
    exact: bool = False
    note: str = ""

    @property
    def table(self) -> pd.DataFrame:
        """How often each feature is a reason."""
        return as_frame(self.shares, list(ReasonShare.model_fields))
