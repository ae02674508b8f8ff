"""The report as one HTML file that needs no scripts and no network."""

import math
from functools import cache
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from trustmo.plotting import curves, front
from trustmo.plotting.alternatives import alternatives_chart
from trustmo.plotting.attributions import attribution_chart
from trustmo.plotting.groups import group_chart
from trustmo.plotting.scores import score_chart
from trustmo.plotting.svg import inline_svg
from trustmo.report import evidence, limits
from trustmo.report.breakdowns import measured, sections
from trustmo.report.choosing import against, faithfulness_by_group
from trustmo.report.example import lined_up, shown_front
from trustmo.report.filters import FILTERS
from trustmo.results.audit import AuditRecord
from trustmo.results.criteria import ENTROPIES, PAIRWISE
from trustmo.results.methods import METHODS, OBJECTIVES, QUALITIES
from trustmo.results.metrics import METRICS


def render(record: AuditRecord) -> str:
    """The same record always gives the same page."""
    numbers = count(1)

    def chart(figure: Figure, description: str) -> Markup:
        return Markup(inline_svg(figure, f"chart{next(numbers)}", description))

    page = _environment().get_template("full.html")
    return page.render(
        about=record.provenance,
        findings=record.findings,
        fairness=record.fairness,
        explanations=record.explanations,
        alternatives=record.alternatives,
        chart=chart,
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("trustmo.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(FILTERS)
    environment.tests["nan"] = math.isnan
    # Panels call for what they show, so a template pays only for the panels that it includes.
    environment.globals.update(
        PAIRWISE=PAIRWISE,
        ENTROPIES=ENTROPIES,
        curves=curves,
        METRICS=METRICS,
        METHODS=METHODS,
        OBJECTIVES=OBJECTIVES,
        QUALITIES=QUALITIES,
        MAX_SOLUTIONS=front.MAX_SOLUTIONS,
        MAX_CURVES=front.MAX_CURVES,
        limits=limits,
        evidence=evidence,
        against=against,
        faithfulness_by_group=faithfulness_by_group,
        measured=measured,
        sections=sections,
        lined_up=lined_up,
        shown_front=shown_front,
        alternatives_chart=alternatives_chart,
        group_chart=group_chart,
        score_chart=score_chart,
        front_chart=front.front_chart,
        hypervolume_chart=front.hypervolume_chart,
        attribution_chart=attribution_chart,
    )
    return environment
