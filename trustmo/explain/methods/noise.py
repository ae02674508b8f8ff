"""Random attributions, against which the real methods are set."""

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.hashing import row_hashes
from trustmo.core.seeds import stream
from trustmo.explain.methods.base import Method


def noise(rows: pd.DataFrame, target: int, seed: int) -> Floats:
    """Seeded by each row's values, so that it is a function of the row like any explainer."""
    keys = row_hashes(rows).tolist()
    return np.array([stream(seed, "noise", key).normal(size=rows.shape[1]) for key in keys])


METHOD = Method(
    name="random",
    title="Random",
    meaning="Noise: the floor that any method must clear.",
    order=1000,
    varies_with_seed=True,
    build=lambda context: noise,
)
