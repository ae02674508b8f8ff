"""Many small networks that learn from one row at a time."""

import numpy as np

from trustmo.core.arrays import Floats

_MOST_DEVIATIONS = 5


class RunningScale:
    """Standardises by the mean and variance so far. A gap becomes the mean."""

    def __init__(self, n_inputs: int) -> None:
        self.count, self.mean, self.squares = np.zeros((3, n_inputs))

    def learn(self, rows: Floats) -> Floats:
        """Each row scaled by the rows up to and including it, whatever batch they came in."""
        known = ~np.isnan(rows)
        # Sums are taken about the first value seen, so that a large offset costs no digits.
        first = np.nan_to_num(rows[known.argmax(axis=0), np.arange(rows.shape[1])])
        origin = np.where(self.count > 0, self.mean, first)
        moved = np.where(known, rows - origin, 0)
        count = self.count + known.cumsum(axis=0)
        shift = moved.cumsum(axis=0) / np.maximum(count, 1)
        squares = np.maximum(self.squares + (moved**2).cumsum(axis=0) - count * shift**2, 0)
        self.count, self.mean, self.squares = count[-1], origin + shift[-1], squares[-1]
        return _scaled(rows, origin + shift, squares, count)

    def __call__(self, rows: Floats) -> Floats:
        return _scaled(rows, self.mean, self.squares, self.count)


def _scaled(rows: Floats, mean: Floats, squares: Floats, count: Floats) -> Floats:
    spread = np.sqrt(squares / np.maximum(count, 1))
    scaled = np.nan_to_num((rows - mean) / np.where(spread > 0, spread, np.inf))
    return np.column_stack([scaled.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS), np.ones(len(rows))])


class OnlineNetworks:
    """One tanh layer beside a direct path, so that a member starts as a logistic regression."""

    def __init__(self, count: int, n_inputs: int, n_hidden: int, rng: np.random.Generator) -> None:
        self.first = rng.normal(0, n_inputs**-0.5, (count, n_hidden, n_inputs))
        self.second = np.zeros((count, 0, n_hidden + n_inputs))

    def add_class(self, place: int) -> None:
        self.second = np.insert(self.second, place, 0, axis=1)

    def probabilities(self, rows: Floats) -> Floats:
        """`[member, row, class]`."""
        hidden = np.tanh(rows @ self.first.mT)
        features = np.concatenate(
            [hidden, np.broadcast_to(rows, (len(hidden), *rows.shape))], axis=-1
        )
        return _softmax(features @ self.second.mT)

    def step(self, row: Floats, code: int, repeats: np.ndarray, rate: float) -> Floats:
        """Each member learns the row `repeats` times. Returns what each predicted before that."""
        n_hidden = self.first.shape[1]
        features = np.empty((len(self.first), self.second.shape[-1]))
        hidden = np.tanh(self.first @ row, out=features[:, :n_hidden])
        features[:, n_hidden:] = row
        predicted = _softmax((self.second @ features[..., None])[..., 0])
        if repeats.any():
            # Repeated steps on one row shrink as it is learnt, so one longer step must level off.
            curvature = (row @ row + n_hidden) / 4
            slope = predicted.copy()
            slope[:, code] -= 1
            slope *= (np.expm1(-rate * curvature * repeats) / curvature)[:, None]
            back = (slope[:, None] @ self.second[..., :n_hidden])[:, 0] * (1 - hidden**2)
            self.second += slope[..., None] * features[:, None]
            self.first += back[..., None] * row
        return predicted


def _softmax(scores: Floats) -> Floats:
    # SciPy's takes longer to check its argument than this takes to run.
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)
