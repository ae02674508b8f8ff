"""Looks for the solutions that beat other explainers on all three measures at once.

Those lie in a small corner of the front, which an even spread of solutions nearly misses.
"""

from collections.abc import Callable

import moocore
import numpy as np

from trustmo.core.arrays import Floats, Ints

_ROUNDS, _CHILDREN = 5, 100
# Differential evolution's usual share of the difference between two members.
_STEP = 0.5


def aimed(
    genes: Floats,
    evaluate: Callable[[Floats], Floats],
    bounds: tuple[Floats, Floats],
    rivals: Floats,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Up to `count` solutions, bred from `genes`, each of which beats a rival.

    `rivals` holds their objectives on the same probes as `evaluate` uses.
    """
    objectives = evaluate(genes)
    for _ in range(_ROUNDS):
        kept = _best(objectives, rivals, count)
        genes, objectives = genes[kept], objectives[kept]
        if not len(kept):
            return genes
        base, plus, minus = genes[rng.integers(len(genes), size=(3, _CHILDREN))]
        children = np.clip(base + _STEP * (plus - minus), *bounds)
        genes = np.vstack([genes, children])
        objectives = np.vstack([objectives, evaluate(children)])
    kept = _best(objectives, rivals, count)
    return genes[kept[(_leads(objectives[kept], rivals) > 0).any(axis=1)]]


def _best(objectives: Floats, rivals: Floats, count: int) -> Ints:
    """Each rival in turn takes its next best: one that beats it, and as many others as can be.

    Of those, the one whose narrowest lead is widest, which is the likeliest to hold on new probes.
    """
    valid = np.flatnonzero(np.isfinite(objectives).all(axis=1))
    if not len(valid):
        return valid
    valid = valid[moocore.is_nondominated(objectives[valid].round(10))]
    leads = _leads(objectives[valid], rivals)
    won = leads > 0
    narrowest = np.where(won, leads, np.inf).min(axis=1)
    orders = [np.lexsort((-narrowest, -won.sum(axis=1), -np.minimum(own, 0))) for own in leads.T]
    return valid[list(dict.fromkeys(np.transpose(orders).ravel().tolist()))[:count]]


def _leads(objectives: Floats, rivals: Floats) -> Floats:
    """`[solution, rival]`: the least of three relative gains, which is above 0 if all are.

    They are in the faithfulness that is lacking, the sensitivity and the effective features.
    """
    scales = np.column_stack([1 + rivals[:, 0], rivals[:, 1], np.ones(len(rivals))])
    return ((rivals - objectives[:, None]) / np.maximum(scales, 1e-9)).min(axis=-1)
