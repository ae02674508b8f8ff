"""This section's template needs nothing of its own."""

from trustmo.report.html import SectionPage

PAGE = SectionPage(__package__)
