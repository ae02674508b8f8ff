"""Many small networks that learn from one row at a time."""

import numpy as np
from scipy.special import softmax

from trustmo.core.arrays import Floats, Ints

_MOST_DEVIATIONS = 5  # Inputs are cut off here, or one outlier would swamp a step.
_LARGEST_SCORE = 500  # The exponential overflows a little above 700.


class RunningScale:
    """Standardises by the mean and variance so far. A missing value becomes the mean."""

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

    def add_class(self) -> None:
        self.second = np.pad(self.second, [(0, 0), (0, 1), (0, 0)])

    def probabilities(self, rows: Floats) -> Floats:
        """`[member, row, class]`."""
        hidden = np.tanh(rows @ self.first.mT)
        direct = np.broadcast_to(rows, (len(hidden), *rows.shape))
        features = np.concatenate([hidden, direct], axis=-1)
        return softmax(features @ self.second.mT, axis=-1)

    def learn(self, rows: Floats, codes: Ints, repeats: Ints, rate: float) -> Floats:
        """Each member learns each row in turn, `repeats[row, member]` times.

        Returns what each predicted just before, as `[row, member, class]`.
        """
        first, second = self.first, self.second
        count, n_hidden, n_classes = *first.shape[:2], second.shape[1]
        # Repeated steps on one row shrink as it is learnt, so one longer step must level off.
        curvature = ((rows**2).sum(axis=1, keepdims=True) + n_hidden) / 4
        steps = (np.expm1(-rate * curvature * repeats) / curvature)[..., None, None]
        expected = np.eye(n_classes)[codes, :, None]
        predicted = np.empty((len(rows), count, n_classes, 1))
        # Views and buffers are made once, since NumPy's overhead is most of a step's time.
        column = np.empty((count, second.shape[-1], 1))
        hidden, direct, line = column[:, :n_hidden, 0], column[:, n_hidden:, 0], column.mT
        flat, from_hidden = first.reshape(-1, rows.shape[1]), second[..., :n_hidden].mT
        for row, target, step, shares, used in zip(
            rows, expected, steps, predicted, repeats.sum(axis=1), strict=True
        ):
            np.tanh(flat.dot(row).reshape(count, -1), out=hidden)
            direct[:] = row
            np.exp(np.minimum(second @ column, _LARGEST_SCORE), out=shares)
            shares /= np.add.reduce(shares, axis=1, keepdims=True)
            if used:
                gradient = (shares - target) * step
                back = (from_hidden @ gradient)[..., 0] * (1 - hidden * hidden)
                flat += back.reshape(-1, 1) * row
                second += gradient * line
        return predicted[..., 0]
