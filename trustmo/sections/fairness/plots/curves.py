"""Calibration by group, and the gaps at other thresholds."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trustmo.plotting.style import FAINT, MARKERS, SERIES, WIDTH, canvas, fitted, key, styled
from trustmo.results.evidence import CalibrationBin
from trustmo.results.groups import ThresholdGap

FEWEST_ROWS = 10

_GAPS = {
    "demographic_parity_difference": "Demographic parity",
    "equalized_odds_difference": "Equalised odds",
}


@styled()
def calibration_chart(bins: Sequence[CalibrationBin]) -> Figure:
    """Bins with fewer than ten rows are left out: their intervals would cover the chart."""
    groups = list(dict.fromkeys(row.group for row in bins))
    figure, axes = _with_key(len(groups))
    lines = []
    for group, colour, marker in zip(groups, cycle(SERIES), cycle(MARKERS)):
        own = [
            (b.mean_score, b.value, b.low, b.high)
            for b in bins
            if b.group == group and b.n >= FEWEST_ROWS
        ]
        x, value, low, high = np.reshape(own, (-1, 4)).T
        axes.vlines(x, low, high, color=colour, alpha=0.35, linewidth=1.2)
        lines += axes.plot(x, value, color=colour, marker=marker, ms=4.5, lw=1.3, clip_on=False)
    if min(row.from_score for row in bins) >= 0 and max(row.to_score for row in bins) <= 1:
        axes.plot([0, 1], [0, 1], "--", color=FAINT, linewidth=1, zorder=1)
    axes.set(xlabel="Score", ylabel="Share who are truly positive", ylim=(0, 1))
    key(figure, lines, [fitted(group, 125) for group in groups])
    return figure


@styled()
def threshold_chart(gaps: Sequence[ThresholdGap]) -> Figure:
    names = [name for name in _GAPS if any(gap.metric == name and gap.defined for gap in gaps)]
    figure, axes = _with_key(len(names))
    lines = []
    for name, colour, marker in zip(names, SERIES, MARKERS, strict=False):
        x, value, low, high = np.array(
            [(g.threshold, g.value, g.low, g.high) for g in gaps if g.metric == name]
        ).T
        axes.fill_between(x, low, high, color=colour, alpha=0.13, linewidth=0)
        lines += axes.plot(x, value, color=colour, marker=marker, ms=3.5, lw=1.5)
    axes.set(xlabel="Threshold", ylabel="Largest gap between groups", ylim=(0, None))
    key(figure, lines, [_GAPS[name] for name in names])
    return figure


def _with_key(n_names: int) -> tuple[Figure, Axes]:
    room = 18 * ((n_names + 1) // 2)
    figure, axes = canvas(WIDTH, 250 + room, left=56, right=10, top=8, bottom=48 + room)
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.grid()
    return figure, axes
