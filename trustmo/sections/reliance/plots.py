"""Charts of reliance and of a gap's parts."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trustmo.core.text import amount, percent
from trustmo.plotting.intervals import Row, interval_chart
from trustmo.plotting.style import ACCENT, MUTED, OPPOSED, styled
from trustmo.report import limits
from trustmo.results.reliance import GapShares, GroupReliance, RelianceResult

GAP_FEATURES = 6


def reliance_chart(result: RelianceResult) -> Figure:
    overall = result.overall
    rows = [
        Row(result.features[j], overall.estimate(j), amount(overall.values[j]), colour=ACCENT)
        for j in overall.order[: limits.CHART_FEATURES]
    ]
    with styled():
        return interval_chart(rows)[0]


def group_reliance_chart(
    result: RelianceResult, groups: Sequence[GroupReliance], feature: int
) -> Figure:
    """One feature in each group, with a mark at everyone's value."""
    everyone = result.overall.values[feature]
    rows = [
        Row(str(row.group), row.estimate(feature), amount(row.values[feature]), colour=ACCENT)
        for row in groups
    ]
    with styled():
        figure, axes = interval_chart(rows, [everyone])
        _mark(axes, everyone, len(rows))
    return figure


def gap_chart(result: RelianceResult, gap: GapShares) -> Figure:
    rows = [_part(result.features[j], gap, j) for j in gap.order[:GAP_FEATURES]]
    with styled():
        figure, axes = interval_chart(rows)
        _mark(axes, 0, len(rows))
    return figure


def _part(name: str, gap: GapShares, feature: int) -> Row:
    part = gap.estimate(feature)
    widens = gap.share(feature) > 0
    tag = percent(gap.share(feature), 0) if gap.clear else ""
    if part.low <= 0 <= part.high:
        return Row(name, part, amount(part.value), tag, MUTED, hollow=True)
    colour, marker = (ACCENT, "o") if widens else (OPPOSED, "s")
    return Row(name, part, amount(part.value), tag, colour, marker)


def _mark(axes: Axes, value: float, n_rows: int) -> None:
    """A tick on each row's line, since a full line would run through the names."""
    axes.plot([value] * n_rows, range(n_rows), "|", color=MUTED, markersize=11, clip_on=False)
