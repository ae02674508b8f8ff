"""Tells whether recipes are loaded with the model that they were fitted on."""

from collections.abc import Mapping

import numpy as np

from trustmo.core.hashing import data_hash
from trustmo.explain.context import ExplanationContext

Fingerprint = tuple[float, ...]

_ROWS, _WAVES = 200, 4
# Wide enough for the same model on another machine, or in single precision.
_TOLERANCE = 1e-5


def fingerprints(context: ExplanationContext) -> dict[str, Fingerprint]:
    """The outputs on the background and on some of the data, under the hash of those rows.

    Outputs, since a model's own bytes change with pickling and a function has none. They are
    kept as their size and a few weighted means, so that the file holds nobody's score.
    """
    found = {}
    for rows in (context.background, context.sample(context.data, _ROWS)):
        outputs = context.model.outputs(rows).ravel()
        weights = np.cos(np.outer(np.arange(_WAVES), np.arange(len(outputs))))
        means = weights @ outputs / len(outputs)
        found[data_hash([rows])] = (float(np.abs(outputs).mean()), *means.tolist())
    return found


def same_model(old: Mapping[str, Fingerprint], new: Mapping[str, Fingerprint]) -> bool | None:
    """None where the two were not taken on any of the same rows."""
    pairs = [(old[rows], new[rows]) for rows in old if rows in new]
    if not pairs:
        return None
    return all(
        len(before) == len(after) and np.allclose(before, after, rtol=0, atol=_TOLERANCE * after[0])
        for before, after in pairs
    )
