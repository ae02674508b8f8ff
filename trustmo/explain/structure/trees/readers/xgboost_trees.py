"""XGBoost's trees, from the JSON in which it saves them."""

import json
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from trustmo.core.arrays import Floats, Ints
from trustmo.core.types import EstimatorLike
from trustmo.explain.errors import NotApplicable
from trustmo.explain.structure.trees import links
from trustmo.explain.structure.trees.ensemble import LEAF, TreeEnsemble
from trustmo.explain.structure.trees.readers import base
from trustmo.models.adapters.xgboost_model import XgboostBooster, stored_levels

_LINKS = {
    "binary:logistic": links.LOGISTIC,
    "binary:logitraw": links.RAW_LOG_ODDS,
    "reg:logistic": links.LOGISTIC,
    "multi:softprob": links.SOFTMAX,
    "multi:softmax": links.SOFTMAX,
    "count:poisson": links.EXP,
    "reg:gamma": links.EXP,
    "reg:tweedie": links.EXP,
    "survival:cox": links.EXP,
    "survival:aft": links.EXP,
}


class XgboostTrees(base.TreeModel):
    epsilon = float(np.finfo(np.float32).eps)

    def __init__(self, adapter: XgboostBooster, missing: float) -> None:
        self.booster, self.rounds, self.missing = adapter.booster, adapter.rounds, missing
        learner = json.loads(self.booster.save_raw("json"))["learner"]
        link = _LINKS.get(adapter.objective, links.IDENTITY)
        self.levels = stored_levels(learner)
        super().__init__(_trees(learner, self.rounds, link), link)

    def inputs(self, X: Any) -> Floats:
        if isinstance(X, pd.DataFrame):
            self._check_levels(X)
        found = base.numbers(X, self.used, np.float32, self.levels, absent=np.nan)
        found[found == np.float32(self.missing)] = np.nan
        return found

    def _check_levels(self, X: pd.DataFrame) -> None:
        """XGBoost refuses some new levels, and takes others for a known one that sorts next."""
        for j in self.used:
            column, levels = X.iloc[:, j], self.levels.get(j)
            categorical = isinstance(column.dtype, pd.CategoricalDtype)
            if levels and categorical and not column.dropna().isin(levels).all():
                raise NotApplicable(f"XGBoost was not trained on a level of {column.name!r}")

    def raw_scores(self, X: Any) -> Any:
        return self.booster.inplace_predict(
            X, iteration_range=(0, self.rounds), predict_type="margin", missing=self.missing
        )


def read_xgboost(estimator: EstimatorLike) -> XgboostTrees | None:
    wrapped = isinstance(estimator, XgboostBooster)
    adapter = estimator if wrapped else XgboostBooster(estimator.get_booster())
    missing = getattr(estimator, "missing", None)
    return None if adapter.linear else XgboostTrees(adapter, np.nan if missing is None else missing)


def _field(trees: list[dict[str, Any]], key: str, dtype: type = np.int64) -> Any:
    return np.fromiter(chain.from_iterable(tree[key] for tree in trees), dtype)


def _trees(learner: dict[str, Any], rounds: int, link: links.Link) -> TreeEnsemble:
    booster, settings = learner["gradient_booster"], learner["learner_model_param"]
    model = booster.get("gbtree", booster)["model"]
    stored = model["trees"][: model["iteration_indptr"][rounds] if rounds else None]
    if not stored:
        raise NotApplicable("it has no trees")
    if int(stored[0]["tree_param"]["size_leaf_vector"]) > 1:
        raise NotApplicable("it was trained with multi_strategy='multi_output_tree'")
    sizes = np.array([len(tree["left_children"]) for tree in stored])
    tree = np.repeat(np.arange(len(stored)), sizes)
    left = _field(stored, "left_children")
    # A split's threshold, or a leaf's value.
    numbers = _field(stored, "split_conditions", np.float32)
    weights = np.array(booster.get("weight_drop", [1] * len(stored)), np.float32).astype(float)
    values = base.one_output_each(
        np.where(left == LEAF, numbers, 0) * weights[tree],
        np.array(model["tree_info"])[tree],
        max(int(settings["num_class"]), int(settings["num_target"])),
    )
    start = np.array(json.loads(settings["base_score"]), np.float32).astype(float)
    trees = base.ensemble(
        **base.joined_nodes(sizes, left, _field(stored, "right_children")),
        feature=_field(stored, "split_indices"),
        # XGBoost goes left below the threshold, and not at it.
        threshold=np.nextafter(numbers, np.float32(-np.inf)),
        missing_left=_field(stored, "default_left"),
        values=values,
        offset={links.LOGISTIC: logit, links.EXP: np.log}.get(link, np.asarray)(start),
    )
    counts = [len(tree["categories_nodes"]) for tree in stored]
    nodes = _field(stored, "categories_nodes") + np.repeat(trees.roots, counts)
    return _with_categories(trees, stored, nodes) if len(nodes) else trees


def _with_categories(
    trees: TreeEnsemble, stored: list[dict[str, Any]], nodes: Ints
) -> TreeEnsemble:
    """The levels that a node lists go right, and all others left."""
    listed, sizes = _field(stored, "categories"), _field(stored, "categories_sizes")
    split = np.repeat(np.arange(len(nodes)), sizes)
    n_levels = np.ones(len(nodes), np.int64)
    np.maximum.at(n_levels, split, listed + 1)
    level_left = np.ones(n_levels.sum(), bool)
    level_left[base.starts_of(n_levels)[split] + listed] = False
    return base.with_levels(trees, nodes, n_levels, level_left, True)
