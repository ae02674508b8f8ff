"""SmoothGrad."""

from functools import partial

import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.seeds import stream
from trustmo.explain.gradients import Gradients
from trustmo.explain.gradients.columns import Encoded
from trustmo.explain.methods.base import Method

# The usual choices for SmoothGrad: 50 copies, with noise of a tenth of each input's range.
_NOISE_SAMPLES, _NOISE_SHARE = 50, 0.1


def smoothgrad(gradients: Gradients, rows: pd.DataFrame, target: int, seed: int) -> Floats:
    """The mean gradient under noise. All rows get the same noise, so batches do not matter."""
    sigma = _NOISE_SHARE * (gradients.columns.seen.high - gradients.columns.seen.low)
    noise = sigma * stream(seed, "smoothgrad").normal(size=(_NOISE_SAMPLES, len(sigma)))

    def explain(at: Encoded) -> Floats:
        slopes = sum(gradients.head.backward(at.z + shift, target) for shift in noise)
        return gradients.columns.total(slopes / len(noise) * at.held, at.owners)

    return gradients.each_batch(rows, target, explain)


METHOD = Method(
    name="smoothgrad",
    title="SmoothGrad",
    meaning="The slope averaged over noisy copies of the row.",
    order=70,
    varies_with_seed=True,
    build=lambda context: partial(smoothgrad, context.gradients),
)
