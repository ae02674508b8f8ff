"""A list of named estimates, each a dot on its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from trustmo.plotting.style import INK, MUTED, RULE, WIDTH, canvas, fitted, text_width
from trustmo.results.record import Estimate

_ROW_HEIGHT = 35
_SIDE = 4
_TEXT_RISE = 0.27


@dataclass(frozen=True)
class Row:
    """`shown` is the value in words. `tag` says in words what the colour and marker say."""

    name: str
    estimate: Estimate
    shown: str
    tag: str = ""
    colour: str = INK
    marker: str = "o"
    hollow: bool = False


def interval_chart(rows: Sequence[Row], also: Sequence[float] = ()) -> tuple[Figure, Axes]:
    """Row `i` is at y = i. The axis holds 0, every interval and `also`. Call inside `styled`."""
    height = _ROW_HEIGHT * len(rows) + 22
    figure, axes = canvas(WIDTH, height, left=_SIDE, right=_SIDE, top=0, bottom=22)
    ends = [
        end for row in rows for end in (row.estimate.low, row.estimate.value, row.estimate.high)
    ]
    ticks = _ticks([end for end in (0, *ends, *also) if math.isfinite(end)])
    axes.set(xlim=(ticks[0], ticks[-1]), ylim=(len(rows) - 0.72, -0.72), xticks=ticks, yticks=[])
    axes.tick_params(axis="x", length=3, color=RULE, pad=3)
    labels = axes.get_xticklabels()
    labels[0].set_horizontalalignment("left")
    labels[-1].set_horizontalalignment("right")

    drawn = [i for i, row in enumerate(rows) if math.isfinite(row.estimate.value)]
    axes.hlines(drawn, ticks[0], ticks[-1], color=RULE, linewidth=1, zorder=1, clip_on=False)
    tag_width = max(text_width(row.tag) + 12 if row.tag else 0 for row in rows)
    for i, row in enumerate(rows):
        _write(axes, i, row, tag_width)
        if i in drawn:
            _draw(axes, i, row)
    return figure, axes


def _ticks(values: Sequence[float]) -> list[float]:
    low, high = min(values), max(values)
    locator = MaxNLocator(5, steps=[1, 2, 5, 10])
    return [float(tick) for tick in locator.tick_values(low, high if high > low else 1)]


def _draw(axes: Axes, y: int, row: Row) -> None:
    estimate = row.estimate
    axes.plot(
        np.clip([estimate.low, estimate.value, estimate.high], *axes.get_xlim()),
        [y] * 3,
        color=row.colour,
        linewidth=2,
        solid_capstyle="butt",
        marker=row.marker,
        markevery=[1],
        markersize=6.5,
        markerfacecolor="white" if row.hollow else row.colour,
        markeredgewidth=1.3,
        clip_on=False,
    )


def _write(axes: Axes, y: int, row: Row, tag_width: float) -> None:
    span = WIDTH - 2 * _SIDE
    place = axes.get_yaxis_transform()
    name = fitted(row.name, span - tag_width - text_width(row.shown) - 10)
    colour = INK if row.estimate.defined else MUTED
    line = y - _TEXT_RISE
    axes.text(0, line, name, transform=place, color=colour)
    axes.text(1 - tag_width / span, line, row.shown, transform=place, ha="right", color=colour)
    if row.tag:
        axes.text(1, line, row.tag, transform=place, ha="right", color=row.colour, size=10.5)
    if not row.estimate.defined and row.estimate.note:
        reason = fitted(row.estimate.note, span)
        axes.text(0, y + 0.1, reason, transform=place, color=MUTED, size=10, style="italic")
