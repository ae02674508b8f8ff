"""Integrates a head's gradient along straight paths."""

import numpy as np

from trustmo.core.arrays import Floats
from trustmo.explain.errors import NotApplicable
from trustmo.explain.gradients.heads import Head
from trustmo.explain.structure.encoder import batches

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
# A path is cut into ever more panels, until its shares add up to within the tolerance.
_PANELS = (2, 8, 32, 256, 4096)
_TOLERANCE = 2e-3


def integrate(head: Head, target: int, starts: Floats, ends: Floats, spread: float) -> Floats:
    """Each z column's share of the change in the output from each start to its end.

    A path gets more nodes until its shares add up to the change, to within a small part of that
    change or of `spread`, the output's range. Kinks and steep sigmoids need many; most need few.
    """
    at_end = head.forward(ends)[:, target]
    change = at_end - head.forward(starts)[:, target]
    slack = _TOLERANCE * np.maximum(np.abs(change), spread) + 1e-12 * np.abs(at_end)
    shares = np.zeros_like(starts)
    left = np.arange(len(starts))
    for panels in _PANELS:
        shares[left] = _gauss_legendre(head, target, starts[left], ends[left], panels)
        left = left[~(np.abs(shares[left].sum(axis=1) - change[left]) <= slack[left])]
        if not len(left):
            return shares
    raise NotApplicable(
        "the model's output jumps too sharply between rows for its gradient to be integrated"
    )


def _gauss_legendre(head: Head, target: int, starts: Floats, ends: Floats, panels: int) -> Floats:
    nodes = ((np.arange(panels)[:, None] + (_NODES + 1) / 2) / panels).ravel()
    weights = np.tile(_WEIGHTS / 2 / panels, panels)
    moves = ends - starts
    mean = np.zeros_like(moves)
    for some in batches(len(nodes), head.width):
        for paths in batches(len(moves), (some.stop - some.start) * head.width):
            points = nodes[some, None] * moves[paths, None]
            points += starts[paths, None]
            slopes = head.backward(points.reshape(-1, moves.shape[1]), target)
            mean[paths] += weights[some] @ slopes.reshape(points.shape)
    return mean * moves
