"""Reads trailing steps such as PCA as one affine map, which can then join the head."""

from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.seeds import stream
from trustmo.explain.errors import NotApplicable
from trustmo.explain.gradients.heads import Affine
from trustmo.explain.gradients.ownership import Survey
from trustmo.explain.structure.encoder import Encoder, batches, dense, run_steps

_CHECK_ROWS = 50


def as_affine(steps: tuple[Any, ...], encode: Encoder, seen: Survey) -> Affine:
    """The map that `steps` apply to the encoder's result, if it is affine."""
    sample = seen.probes.head(_CHECK_ROWS)
    names = getattr(encode.native(sample), "columns", None)

    def run(z: Floats) -> Floats:
        copy = z.copy()  # A step may write to its input.
        return dense(run_steps(steps, copy if names is None else pd.DataFrame(copy, columns=names)))

    centre = (seen.low + seen.high) / 2
    stride = np.where(seen.high > seen.low, seen.high - seen.low, 1.0)
    width = len(centre)
    # Points well outside the data expose steps, such as clipping, that are affine only within it.
    outside = centre + stride * stream(0, "affine check").normal(size=(_CHECK_ROWS, width))
    points = np.vstack([encode(sample), outside])
    with np.errstate(all="ignore"):
        expected, origin = run(points), run(centre[None])[0]
        _require(np.allclose(run(2 * centre - points) + expected, 2 * origin, **_slack(expected)))
        moves = [
            run(centre + stride * np.eye(part.stop - part.start, width, part.start)) - origin
            for part in batches(width, max(width, len(origin)))
        ]
        weights = np.vstack(moves) / stride[:, None]
        affine = Affine(weights, origin - centre @ weights)
        _require(np.allclose(affine(points), expected, **_slack(expected)))
    return affine


def _slack(expected: Floats) -> dict[str, Any]:
    _require(bool(np.isfinite(expected).all()))
    return {"rtol": 0, "atol": 1e-7 * np.abs(expected).max(axis=0) + 1e-12}


def _require(affine: bool) -> None:
    if not affine:
        raise NotApplicable("the preprocessing is not affine")
