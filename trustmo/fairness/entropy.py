"""Generalised entropy of the benefit, split within and between groups (Speicher et al., 2018).

A person's benefit is 2 for a mistake in their favour, 1 for a right decision and 0 for a mistake
against them. With α = 2 the index is half the squared coefficient of variation.
"""

import numpy as np
from scipy import special

from trustmo.core.arrays import Floats
from trustmo.fairness.counts import Cells
from trustmo.measures.criteria import ENTROPIES
from trustmo.measures.formulas import generalized_entropy
from trustmo.results.groups import Summary
from trustmo.stats.samples import Rates


def entropies(attribute: str, cells: Cells, alpha: float) -> list[Summary]:
    """`cells` take the favourable class as positive. Rows of unknown group are left out."""
    lucky, unlucky = cells.totals["fp"][:, :-1], cells.totals["fn"][:, :-1]
    labelled = lucky + unlucky + cells.totals["tp"][:, :-1] + cells.totals["tn"][:, :-1]
    weight = labelled[1]
    if not weight.sum() > unlucky[1].sum():
        note = "no benefit to share" if weight.any() else "no rows with a known outcome"
        return [Summary(attribute=attribute, metric=name, note=note) for name in ENTROPIES]
    up, down = (Rates.of(part.sum(axis=1), labelled.sum(axis=1)) for part in (lucky, unlucky))
    value = float(_index(up.value, down.value))
    box = _index(
        np.linspace(*up.interval(alpha / 2), 21)[:, None],
        np.linspace(*down.interval(alpha / 2), 21),
    )
    total = np.array([value, min(box.min(), value), max(box.max(), value)])

    present = weight > 0
    mean = 1 + up.value - down.value
    shifts = (lucky[1] - unlucky[1])[present] / weight[present]
    root = np.sqrt(np.average((1 + shifts - mean) ** 2, weights=weight[present]))
    # The root is a length, so Scheffé's bound on the error's length bounds it.
    mistakes = Rates.of(lucky + unlucky, labelled)[present]
    variances = mistakes.interval(0.5)[1] * weight[present] / weight.sum() / mistakes.size
    reach = (
        np.sqrt(variances.max() * special.chdtri(len(shifts) - 1, alpha)) if len(shifts) > 1 else 0
    )
    variance = np.maximum(root + np.array([0, -reach, reach]), 0) ** 2
    between = np.minimum(generalized_entropy(variance, mean), total[2])
    within = np.maximum(total - between[[0, 2, 1]], 0)
    return [
        Summary(attribute=attribute, metric=name, value=ends[0], low=ends[1], high=ends[2])
        for name, ends in zip(ENTROPIES, (total, between, within), strict=True)
    ]


def _index(lucky: Floats, unlucky: Floats) -> Floats:
    shift = lucky - unlucky
    return np.nan_to_num(generalized_entropy(lucky + unlucky - shift**2, 1 + shift), posinf=np.inf)
