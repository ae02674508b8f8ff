"""What was audited, and with what."""

from typing import Literal

from trustmo.results.record import Record


class Provenance(Record):
    """What was audited and with what, so that the audit can be run again.

    `model` and `seed` are None for stored predictions. `created` is an ISO date. `data_hash` is a
    SHA-256 of the values that were audited. `data_note` is the user's word on where they are from.
    A function, or stored predictions, has no parameters to hash, so its outputs stand for it.
    """

    title: str
    created: str
    model: str | None
    n_rows: int
    n_features: int | None
    data_hash: str
    model_hash: str
    model_hash_of: Literal["parameters", "outputs"]
    settings: dict[str, str]
    data_note: str = ""
    seed: int | None
    versions: dict[str, str]
