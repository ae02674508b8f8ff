"""How much to resample, and how much of an oversampling and an undersampling ensemble to use."""

import numpy as np
from scipy.signal import lfilter

from trustmo.core.arrays import Floats, Ints, divide

_RECALL_DECAY, _SMOOTHING = 0.9, 0.95
_GRID = 21  # Blends in steps of 5%.
_GONE = 1e-5  # A class with a smaller share has left the stream.


def decayed(values: Floats, decay: float, start: Floats) -> Floats:
    """The moving average after each step along the first axis."""
    return lfilter([1 - decay], [1, -decay], values, axis=0, zi=decay * start[None])[0]


def sampling_rates(sizes: Floats, codes: Ints) -> dict[str, Floats]:
    """The Poisson mean for each row, from the classes' sizes at that row."""
    own = sizes[np.arange(len(codes)), codes]
    # A class that has gone would hold the smallest size at 0, and stop the others being learnt.
    live = sizes > _GONE
    smallest = sizes.min(axis=1, initial=1, where=live | (live.sum(axis=1, keepdims=True) < 2))
    return {"ob": np.ones(len(own)), "oob": sizes.max(axis=1) / own, "uob": smallest / own}


def oversampling_share(method: str, g_means: Floats) -> Floats:
    """Along the last axis, blends run evenly from all undersampling to all oversampling."""
    if method == "weob1":
        return np.nan_to_num(divide(g_means[..., -1], g_means.sum(axis=-1)), nan=0.5)
    # The blend with the best G-mean is always among those whose recalls are not dominated.
    best = g_means >= g_means.max(axis=-1, keepdims=True) - 1e-12
    return best @ np.linspace(0, 1, best.shape[-1]) / best.sum(axis=-1)


class Blend:
    """Follows a moving average of each blend's decayed recalls."""

    def __init__(self, method: str) -> None:
        self.method, self.share = method, 0.5
        self.shares = np.linspace(0, 1, _GRID if method == "mosob" else 2)[:, None]
        self.recalls, self.smoothed = np.zeros((2, len(self.shares), 0))

    def add_class(self) -> None:
        self.recalls = np.pad(self.recalls, [(0, 0), (0, 1)])
        self.smoothed = np.pad(self.smoothed, [(0, 0), (0, 1)])

    def learn(self, over: Floats, under: Floats, codes: Ints) -> Floats:
        """Takes both ensembles' `[row, class]`. Returns the share that was in use at each row."""
        blends = self.shares * over[:, None] + (1 - self.shares) * under[:, None]
        right, recalls = blends.argmax(axis=-1) == codes[:, None], np.empty_like(blends)
        for code, start in enumerate(self.recalls.T):
            own = codes == code
            hits = right[own].astype(float)
            steps = decayed(hits, _RECALL_DECAY, start) if own.any() else hits
            recalls[..., code] = np.vstack([start, steps])[own.cumsum()]
        smoothed = decayed(recalls, _SMOOTHING, self.smoothed)
        # A class that no blend has ever found would make every G-mean 0.
        found = smoothed.any(axis=1, keepdims=True)
        g_means = smoothed.prod(axis=-1, where=found) ** (1 / np.maximum(found.sum(axis=-1), 1))
        shares = np.append(self.share, oversampling_share(self.method, g_means))
        self.recalls, self.smoothed, self.share = recalls[-1], smoothed[-1], float(shares[-1])
        return shares[:-1]
