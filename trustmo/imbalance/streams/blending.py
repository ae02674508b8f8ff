"""How much of an oversampling and of an undersampling ensemble to use at each step."""

import numpy as np

from trustmo.core.arrays import Floats

_RECALL_DECAY, _SMOOTHING = 0.9, 0.95
_GRID = 21


def sampling_rates(sizes: Floats, code: int) -> dict[str, float]:
    """The Poisson mean for a row of this class. A class that has never come is left out."""
    own = sizes[code]
    return {"ob": 1.0, "oob": sizes.max() / own, "uob": sizes[sizes > 0].min() / own}


def oversampling_share(method: str, g_means: Floats) -> float:
    """`g_means` are those of blends that run evenly from all undersampling to all oversampling."""
    if method == "weob1":
        return float(g_means[-1] / g_means.sum()) if g_means.any() else 0.5
    # The blend with the best G-mean is always among those whose recalls are not dominated.
    return float(np.linspace(0, 1, len(g_means))[g_means == g_means.max()].mean())


class Blend:
    """Follows a moving average of each blend's decayed recalls."""

    def __init__(self, method: str) -> None:
        self.method, self.share = method, 0.5
        self.shares = np.linspace(0, 1, _GRID if method == "mosob" else 2)[:, None]
        self.recalls = np.zeros((len(self.shares), 0))
        self.smoothed = self.recalls.copy()

    def add_class(self, place: int) -> None:
        self.recalls = np.insert(self.recalls, place, 0, axis=1)
        self.smoothed = np.insert(self.smoothed, place, 0, axis=1)

    def learn(self, over: Floats, under: Floats, code: int) -> None:
        right = (self.shares * over + (1 - self.shares) * under).argmax(axis=1) == code
        self.recalls[:, code] += (1 - _RECALL_DECAY) * (right - self.recalls[:, code])
        self.smoothed += (1 - _SMOOTHING) * (self.recalls - self.smoothed)
        # A class that no blend has ever found would make every G-mean 0.
        found = self.smoothed[:, self.smoothed.any(axis=0)]
        self.share = oversampling_share(
            self.method, found.prod(axis=1) ** (1 / max(found.shape[1], 1))
        )
