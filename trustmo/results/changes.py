"""What changed between two audits."""

from typing import Literal

from trustmo.core.labels import Label
from trustmo.core.text import counted
from trustmo.results.provenance import Provenance
from trustmo.results.record import NAN, Number, Record, subject_of


class Shift(Record):
    """One figure in both audits. Its p-value allows for all the figures that were tested."""

    metric: str
    attribute: str | None = None
    group: Label | None = None
    label: Label | None = None
    before: Number = NAN
    after: Number = NAN
    p_value: Number = NAN
    status: Literal["changed", "within noise", "not tested"] = "not tested"
    note: str = ""

    @property
    def subject(self) -> str:
        return subject_of(self)

    @property
    def difference(self) -> float:
        return self.after - self.before


class Swap(Record):
    """A setting, version or verdict that differs."""

    name: str
    before: str
    after: str


class ChangesRecord(Record):
    before: Provenance
    after: Provenance
    confidence: float
    shifts: tuple[Shift, ...]
    context: tuple[Swap, ...]
    verdicts: tuple[Swap, ...]

    @property
    def beyond_noise(self) -> list[Shift]:
        changed = (shift for shift in self.shifts if shift.status == "changed")
        return sorted(changed, key=lambda shift: shift.p_value)

    @property
    def caveat(self) -> str:
        count = sum(shift.status == "not tested" for shift in self.shifts)
        return f"{counted(count, 'other figure')} could not be tested." if count else ""
