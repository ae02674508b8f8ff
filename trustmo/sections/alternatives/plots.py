"""Accuracy against one measure, for the audited model and its alternatives."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from trustmo.plotting.style import ACCENT, INK, MUTED, OPPOSED, WIDTH, canvas, key, styled
from trustmo.results.alternatives import AlternativesResult


@styled()
def alternatives_chart(result: AlternativesResult, measure: str, attribute: str | None) -> Figure:
    columns = [result.measures.index((measure, attribute)), result.measures.index(("error", None))]
    figure, axes = canvas(WIDTH, 310, left=54, right=12, top=10, bottom=86)

    def placed(points: object) -> np.ndarray:
        table = np.reshape(np.array(points, dtype=float), (-1, len(result.measures)))
        gap, error = table[:, columns].T
        return np.array([100 * gap, 1 - error])

    lines = {}

    def draw(name: str, points: Sequence[Sequence[float]], **style: Any) -> None:
        if points:
            lines[name] = axes.plot(*placed(points), linestyle="none", **style)[0]

    chosen = [[change.after for change in each.changes] for each in result.alternatives]
    draw("Evolved ensembles", result.front, marker="o", color=ACCENT, alpha=0.35, ms=4.5, mew=0)
    draw("Put forward", chosen, marker="o", color=ACCENT, mfc="white", ms=14)
    draw("Retrained", result.retrained, marker="x", color=MUTED, ms=6)
    draw("Audited model", [result.audited], marker="D", color=OPPOSED, ms=8.5, mec="white")
    for letter, (x, y) in zip(ascii_uppercase, placed(chosen).T, strict=False):
        if np.isfinite(x):
            axes.text(x, y, letter, ha="center", va="center_baseline", size=9.5, color=INK)
    title = "Gap, in points (lower is better)" if attribute else "Recall, % (higher is better)"
    axes.set(xlabel=title, ylabel="Accuracy")
    if attribute:
        axes.set_xlim(left=0)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    axes.grid()
    key(figure, list(lines.values()), list(lines))
    return figure
