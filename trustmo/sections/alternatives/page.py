"""What the templates of this section can call."""

from trustmo.report.html import SectionPage
from trustmo.results.alternatives import measure_title
from trustmo.sections.alternatives.plots import alternatives_chart

PAGE = SectionPage(
    __package__, {"alternatives_chart": alternatives_chart}, {"measure": measure_title}
)
