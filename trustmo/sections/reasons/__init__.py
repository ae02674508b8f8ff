"""The reasons for which the model declines people."""

from trustmo.sections.base import Section
from trustmo.sections.reasons.options import ReasonSummaryOptions

REASONS = Section("reasons", ReasonSummaryOptions, page_order=4, tables=("table",))
