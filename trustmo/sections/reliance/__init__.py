"""What the model relies on, and which features carry each selection gap."""

from trustmo.sections.base import Section
from trustmo.sections.reliance.options import RelianceOptions

RELIANCE = Section(
    "reliance",
    RelianceOptions,
    page_order=1.5,
    tables=("table", "gap_shares"),
    subject="reliance figures",
)
