"""MOFAE's front for one row, and the progress of its searches."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from trustmo.core.arrays import Floats
from trustmo.plotting.style import (
    ACCENT,
    FAINT,
    MARKERS,
    SERIES,
    WIDTH,
    canvas,
    fitted,
    key,
    styled,
)
from trustmo.results.explanations import ExplanationResult, Point, RowFront
from trustmo.sections.explanations.titles import title_in

MAX_SOLUTIONS = 400
MAX_CURVES = 40
MAX_GENERATIONS = 200

_X_TITLES = {
    "effective_features": "Effective features (fewer is better)",
    "sensitivity": "Sensitivity (lower is better)",
}


@styled()
def front_chart(front: RowFront, against: str, result: ExplanationResult | None = None) -> Figure:
    """Faithfulness against "effective_features" or "sensitivity".

    Random is left out: it lies so far off that it would squeeze the rest into a corner.
    """
    baselines = {name: point for name, point in front.baselines.items() if name != "random"}
    key_height = 18 * (len(baselines) // 2 + 1)
    figure, axes = canvas(WIDTH, 290 + key_height, left=50, right=10, top=8, bottom=52 + key_height)
    solutions = _projected(front.solutions, against)
    solutions = solutions[_evenly(len(solutions), MAX_SOLUTIONS)]
    lines = axes.plot(*solutions.T, "o", color=ACCENT, alpha=0.45, markersize=4.5, mew=0)
    names = ["MOFAE solutions"]
    for (name, point), marker, colour in zip(
        baselines.items(), cycle(MARKERS[1:]), cycle(SERIES[1:])
    ):
        place = _projected([point], against)
        lines += axes.plot(*place.T, marker, color=colour, markersize=9, mec="white", mew=0.8)
        suffix = "" if np.isfinite(place).all() else " (undefined)"
        names.append(fitted(title_in(name, result) + suffix, 130))
    axes.set(xlabel=_X_TITLES[against], ylabel="Faithfulness (higher is better)")
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    axes.grid()
    key(figure, lines, names)
    return figure


@styled()
def hypervolume_chart(fronts: Sequence[RowFront]) -> Figure:
    """A thin line for each row, and the mean, in which a finished search keeps its last value."""
    curves = [np.array(front.hypervolumes) for front in fronts if front.hypervolumes]
    length = max(map(len, curves))
    figure, axes = canvas(WIDTH, 250, left=56, right=10, top=8, bottom=42)
    for curve in curves[:MAX_CURVES]:
        steps = _evenly(len(curve), MAX_GENERATIONS)
        axes.plot(np.add(steps, 1), curve[steps], color=FAINT, linewidth=0.7, alpha=0.8)
    mean = np.mean([np.pad(curve, (0, length - len(curve)), "edge") for curve in curves], axis=0)
    axes.plot(np.arange(1, length + 1), mean, "-o", color=ACCENT, lw=2.2, ms=5, markevery=[-1])
    axes.set(xlabel="Generation", ylabel="Hypervolume (higher is better)")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    return figure


def _projected(points: Sequence[Point], against: str) -> Floats:
    faithfulness, sensitivity, complexity = np.array(points, dtype=float).reshape(-1, 3).T
    x = sensitivity if against == "sensitivity" else np.exp(complexity)
    return np.column_stack([x, faithfulness])


def _evenly(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
