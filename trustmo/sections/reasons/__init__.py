"""The reasons for which the model declines people."""

from trustmo.sections.base import Section
from trustmo.sections.reasons.options import ReasonsOptions

REASONS = Section("reasons", ReasonsOptions, page_order=4, tables=("table",))
