"""The attribution that best predicts the output's drops: the start of every MOFAE solution."""

from dataclasses import dataclass

import numpy as np

from trustmo.core.arrays import Bools, Floats, Ints, divide
from trustmo.core.seeds import stream
from trustmo.explain.masker import Masker
from trustmo.explain.subsets import draw_subsets, every_subset, is_exact, subset_covariance

_MOST_DESIGNS = 16
# Random subsets for each feature: over the whole background, and at least for each of its rows.
_SUBSETS_IN_ALL, _SUBSETS_EACH = 40, 2
_NUMBERS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class LeastSquares:
    """Regresses drops on subset indicators, for each background row apart, and averages.

    That estimates the same coefficients as one regression of the mean drops. But each background
    row tries other subsets, so the same number of model calls covers many more of them.
    `masks[design, subset, feature]` starts with the single features.
    """

    masks: Bools
    weights: Floats

    @classmethod
    def plan(cls, n_features: int, n_background: int, seed: int) -> "LeastSquares":
        singles = np.eye(n_features, dtype=bool)
        if is_exact(n_features):
            subsets = every_subset(n_features)
            masks = np.vstack([singles, subsets[subsets.sum(axis=1) != 1]])
            return cls(masks[None], np.full(len(masks), 1 / len(masks)))
        count = n_features * max(_SUBSETS_EACH, _SUBSETS_IN_ALL // n_background)
        rng = stream(seed, "least squares")
        designs = [
            np.vstack([singles, draw_subsets(n_features, count, rng, smallest=2)])
            for _ in range(min(n_background, _MOST_DESIGNS))
        ]
        one_size = 1 / (n_features // 2)
        weights = np.repeat([one_size / n_features, (1 - one_size) / count], [n_features, count])
        return cls(np.array(designs), weights)

    def __call__(self, masker: Masker) -> Floats:
        step = max(1, _NUMBERS_AT_ONCE // (masker.n_donors * len(self.weights)))
        rows = np.arange(len(masker.outputs))
        return np.vstack([self._fit(masker, rows[i : i + step]) for i in rows[::step]])

    def _fit(self, masker: Masker, rows: Ints) -> Floats:
        n_designs, _, n_features = self.masks.shape
        drops = masker.drops(rows, self.masks, np.arange(masker.n_donors) % n_designs)
        differs = masker.differs(rows)
        # The other features are fixed at 0, since interactions would leak credit to them.
        free = differs & masker.used(rows, drops, differs)[:, None]
        total = np.zeros((len(rows), n_features))
        for design, masks in enumerate(self.masks):
            own = slice(design, None, n_designs)
            total += self._regress(masks, drops[:, own], free[:, own]).sum(axis=1)
        return total / masker.n_donors

    def _regress(self, masks: Bools, drops: Floats, free: Bools) -> Floats:
        """Weighted least squares with an intercept; coefficients that are not free are 0."""
        centred = masks - self.weights @ masks
        weighted = centred * self.weights[:, None]
        gram = weighted.T @ centred
        open_ = free.reshape(-1, len(gram))
        moments = drops.reshape(len(open_), -1) @ weighted
        solved, sizes = np.zeros(open_.shape), open_.sum(axis=1)
        # A solve costs the cube of its size, so each takes only its free coefficients.
        for size in np.unique(sizes[sizes > 0]):
            alike, step = np.flatnonzero(sizes == size), max(1, _NUMBERS_AT_ONCE // size**2)
            for some in np.split(alike, np.arange(step, len(alike), step)):
                at = np.nonzero(open_[some])[1].reshape(-1, size)
                systems = gram.take(at[:, :, None] * len(gram) + at[:, None])
                known = moments[some[:, None], at, None]
                solved[some[:, None], at] = np.linalg.solve(systems, known)[..., 0]
        return solved.reshape(free.shape)


def in_output_units(attributions: Floats, fitted: Floats) -> Floats:
    """Scale attributions so that their subset sums predict the drops, which `fitted` sums up."""
    spread = attributions @ subset_covariance(attributions.shape[-1])
    scale = divide((spread * fitted).sum(axis=-1), (spread * attributions).sum(axis=-1))
    # A negative slope would turn the signs round, so there the plain projection is used.
    plain = divide(np.abs((attributions * fitted).sum(axis=-1)), (attributions**2).sum(axis=-1))
    return attributions * np.nan_to_num(np.where(scale > 0, scale, plain))[..., None] + 0.0
