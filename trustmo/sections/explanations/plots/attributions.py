"""One explanation of a row, as bars."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from trustmo.core.arrays import Floats, divide
from trustmo.core.text import percent
from trustmo.plotting.style import ACCENT, FAINT, INK, MUTED, OPPOSED, canvas, fitted, styled
from trustmo.results.explanations import Explanation

_WIDTH = 240
_NAMES = 104
_VALUES = 40


def shares(explanation: Explanation) -> Floats:
    """Signed shares of the total size, since methods do not share a unit. NaN if all are 0."""
    values = np.array(explanation.values, dtype=float)
    return divide(values, np.abs(values).sum())


@styled()
def attribution_chart(names: Sequence[str], values: Floats, span: tuple[float, float]) -> Figure:
    """`values` are shares. Charts that are read side by side take the same `span`."""
    height = 20 * len(names) + 4
    figure, axes = canvas(_WIDTH, height, left=_NAMES, right=_VALUES, top=2, bottom=2)
    axes.set(xlim=span, ylim=(len(names) - 0.5, -0.5))
    axes.set_axis_off()
    colours = [ACCENT if value > 0 else OPPOSED for value in values]
    axes.hlines(range(len(names)), 0, np.nan_to_num(values), colors=colours, linewidth=11)
    axes.axvline(0, color=FAINT, linewidth=0.8, clip_on=False)
    place, plot = axes.get_yaxis_transform(), _WIDTH - _NAMES - _VALUES
    for y, (name, value) in enumerate(zip(names, values.tolist(), strict=True)):
        colour = MUTED if value == 0 else INK
        label = fitted(name, _NAMES)
        axes.text(-_NAMES / plot, y + 0.2, label, transform=place, color=colour, size=11)
        shown = _signed(value)
        edge = 1 + _VALUES / plot
        axes.text(edge, y + 0.2, shown, transform=place, ha="right", color=colour, size=10.5)
    return figure


def _signed(share: float) -> str:
    if share == 0:
        return "0"
    if np.isnan(share):
        return "undefined"
    size = percent(abs(share), 0)
    # A share that rounds to nothing is shown as "<1%", which takes no sign.
    return size if abs(share) <= 0.005 else ("+" if share > 0 else "−") + size
