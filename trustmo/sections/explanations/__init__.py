"""Which explanation method can be trusted for the model."""

from trustmo.sections.base import Section
from trustmo.sections.explanations.options import ExplanationOptions

EXPLANATIONS = Section(
    "explanations",
    ExplanationOptions,
    page_order=3,
    tables=(
        "scores",
        "dominance",
        "diversity",
        "paired_tests",
        "cost",
        "agreement",
        "by_group",
        "sanity_checks",
    ),
)
