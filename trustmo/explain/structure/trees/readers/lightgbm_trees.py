"""LightGBM's trees, from its model text, which is far quicker to get than its JSON."""

import re
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints
from trustmo.core.types import EstimatorLike
from trustmo.explain.errors import NotApplicable
from trustmo.explain.structure.trees import links
from trustmo.explain.structure.trees.ensemble import LEAF, TreeEnsemble
from trustmo.explain.structure.trees.readers import base
from trustmo.models.adapters.base import unwrapped

_LINKS = {
    "binary": links.LOGISTIC,
    "cross_entropy": links.LOGISTIC,
    "multiclassova": links.LOGISTIC,
    "multiclass": links.SOFTMAX,
    "cross_entropy_lambda": links.SOFTPLUS,
    "poisson": links.EXP,
    "gamma": links.EXP,
    "tweedie": links.EXP,
}
# A split's `decision_type` has two flags, and above them what it takes for a missing value.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING, _ZERO = 0, 1


class LightGbmTrees(base.TreeModel):
    def __init__(self, booster: Any) -> None:
        self.booster = booster
        # Like `predict`, the text stops at the best iteration.
        text = booster.model_to_string().partition("\nend of trees")[0]
        header = text.partition("\nTree=")[0]
        if "\nis_linear=1" in text:
            raise NotApplicable("its trees have linear models in their leaves")
        trees = _trees(text, booster.num_model_per_iteration())
        objective, *options = "".join(_lines(header, "objective")).split() or ["custom"]
        link = links.SQUARE if "sqrt" in options else _LINKS.get(objective, links.IDENTITY)
        scale = float(dict(each.partition(":")[::2] for each in options).get("sigmoid", 1))
        if "\naverage_output" in header:
            scale *= len(trees.offset) / len(trees.roots)
        super().__init__(trees, link, scale)

    def inputs(self, X: Any) -> Floats:
        if not isinstance(X, pd.DataFrame):
            return base.numbers(X, self.used, np.float32 if X.dtype.kind in "iu" else np.float64)
        positions = [j for j, kind in enumerate(X.dtypes) if isinstance(kind, pd.CategoricalDtype)]
        levels = dict(zip(positions, self.booster.pandas_categorical or [], strict=False))
        return base.numbers(X, self.used, levels=levels)

    def raw_scores(self, X: Any) -> Any:
        threads = self.booster.params.get("num_threads", 0)
        return self.booster.predict(X, raw_score=True, num_threads=threads)


def read_lightgbm(estimator: EstimatorLike) -> LightGbmTrees:
    return LightGbmTrees(getattr(estimator, "booster_", unwrapped(estimator)))


def _lines(text: str, key: str) -> list[str]:
    return re.findall(f"\n{key}=(.*)", text)


def _field(text: str, key: str, dtype: type = np.int64) -> Any:
    """One field of all the trees, end to end."""
    return np.fromstring(" ".join(_lines(text, key)).strip(), dtype, sep=" ")


def _trees(text: str, n_outputs: int) -> TreeEnsemble:
    """The splits of all the trees come first, and then their leaves."""
    n_leaves = _field(text, "num_leaves")
    n_splits = n_leaves - 1
    first_split, first_leaf = base.starts_of(n_splits), base.starts_of(n_leaves) + n_splits.sum()
    tree = np.repeat(np.arange(len(n_leaves)), n_splits)

    def padded(of_splits: Any, fill: int = 0) -> Any:
        return np.pad(of_splits, (0, n_leaves.sum()), constant_values=fill)

    def children(key: str) -> Ints:
        child = _field(text, key)
        return padded(
            np.where(child < 0, first_leaf[tree] + ~child, first_split[tree] + child), LEAF
        )

    threshold, kind = _field(text, "threshold", float), _field(text, "decision_type")
    categorical, missing = kind & _CATEGORICAL > 0, kind >> 2
    # Where nothing counts as missing, NaN is read as 0. Among categories it always goes right.
    missing_left = np.where(missing == _NOTHING, threshold >= 0, kind & _DEFAULT_LEFT > 0)
    values = np.append(np.zeros(len(tree)), _field(text, "leaf_value", float))
    outputs = np.append(tree, np.repeat(np.arange(len(n_leaves)), n_leaves)) % n_outputs
    trees = base.ensemble(
        roots=np.where(n_splits > 0, first_split, first_leaf),
        left=children("left_child"),
        right=children("right_child"),
        feature=padded(_field(text, "split_feature")),
        threshold=padded(threshold),
        missing_left=padded(missing_left & ~categorical),
        values=base.one_output_each(values, outputs, n_outputs),
    )._replace(zero_is_missing=padded((missing == _ZERO) & ~categorical))
    if not categorical.any():
        return trees
    # Each tree lists its sets of levels in the order of its splits, with boundaries from 0.
    words = np.diff(_field(text, "cat_boundaries"))
    level_left = base.bits_of(_field(text, "cat_threshold"))
    return base.with_levels(
        trees, np.flatnonzero(categorical), 32 * words[words > 0], level_left, False
    )
