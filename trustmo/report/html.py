"""The report as one HTML file that needs no scripts and no network."""

import math
import re
from collections.abc import Callable
from functools import cache
from html import unescape
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup
from matplotlib.figure import Figure

from trustmo.core.errors import InputError
from trustmo.core.text import escape_controls
from trustmo.explain.methods import METHODS
from trustmo.measures.criteria import ENTROPIES, PAIRWISE
from trustmo.measures.metrics import METRICS, SCALES, spread_limit
from trustmo.measures.qualities import OBJECTIVES, QUALITIES
from trustmo.plotting.fonts import add_fallback_fonts
from trustmo.plotting.svg import inline_svg
from trustmo.policy.formats import worst_first
from trustmo.report import limits
from trustmo.report.filters import FILTERS
from trustmo.report.options import TEXTS, ReportOptions
from trustmo.results.audit import AuditRecord
from trustmo.results.changes import ChangesRecord
from trustmo.sections.alternatives.plots import alternatives_chart
from trustmo.sections.explanations.choosing import against, faithfulness_by_group
from trustmo.sections.explanations.example import lined_up, shown_front
from trustmo.sections.explanations.plots import front
from trustmo.sections.explanations.plots.attributions import attribution_chart
from trustmo.sections.explanations.plots.scores import score_chart
from trustmo.sections.fairness import evidence, nyc
from trustmo.sections.fairness.breakdowns import measured, sections
from trustmo.sections.fairness.plots import curves
from trustmo.sections.fairness.plots.groups import group_chart

_CHAPTER = re.compile(r'<\w+ id="([\w-]+)" (?:class="chapter">\s*<h2>([^<]*)|data-title="([^"]*))')


def render(record: AuditRecord, look: ReportOptions) -> str:
    """The same record always gives the same page."""
    numbers = count(1)

    def chart(figure: Figure, description: str, hint: str = "") -> Markup:
        """`hint` tells a screen reader where the chart's figures are."""
        label = f"{_plain(description)}. {hint}" if hint else _plain(description)
        return Markup(inline_svg(figure, f"chart{next(numbers)}", label))

    return escape_controls(_filled(record, look, chart))


def charts(record: AuditRecord) -> dict[str, Figure]:
    """The full report's charts, each under its description."""
    found: dict[str, Figure] = {}

    def keep(figure: Figure, description: str, hint: str = "") -> str:
        name = _plain(description)
        found[f"{name} ({len(found) + 1})" if name in found else name] = figure
        return ""

    _filled(record, ReportOptions(), keep)
    add_fallback_fonts(found.values())
    return found


def render_changes(changes: ChangesRecord) -> str:
    page = _environment(Environment).get_template("changes.html")
    return escape_controls(page.render(changes=changes, about=changes.after))


def _plain(text: str) -> str:
    return unescape(str(text)) if isinstance(text, Markup) else text


def _filled(record: AuditRecord, look: ReportOptions, chart: Callable[..., str]) -> str:
    parts = dict(record) | {
        "about": record.provenance,
        "text": look.text,
        "logo": look.logo,
        "chart": chart,
    }
    if look.source is None:
        name = "full.html" if look.template == "full" else f"rules/{look.template}.html"
        return _environment(Environment).get_template(name).render(parts)
    try:
        # A template can come with a recipe, so it gets no way to reach Python's internals.
        return _environment(SandboxedEnvironment).from_string(look.source).render(parts)
    except Exception as error:
        line = f", line {error.lineno}" if isinstance(error, TemplateSyntaxError) else ""
        raise InputError(
            f"The template {look.template}{line}: {type(error).__name__}: {error}"
        ) from error


def _chapters(body: str) -> list[tuple[str, Markup]]:
    # Users' text in the body is escaped, so it can neither match nor need escaping again.
    return [(name, Markup(heading or title)) for name, heading, title in _CHAPTER.findall(body)]


@cache
def _environment(kind: type[Environment]) -> Environment:
    environment = kind(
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
        chapters=_chapters,
        nyc=nyc,
        worst_checks=worst_first,
        TEXTS=TEXTS,
        PAIRWISE=PAIRWISE,
        ENTROPIES=ENTROPIES,
        curves=curves,
        METRICS=METRICS,
        SCALES=SCALES,
        spread_limit=spread_limit,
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
