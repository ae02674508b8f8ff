"""scikit-learn's trees, forests, bagged trees and both kinds of gradient boosting."""

from typing import Any

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.core.types import EstimatorLike
from trustmo.explain.errors import NotApplicable
from trustmo.explain.structure.trees import links
from trustmo.explain.structure.trees.ensemble import LEAF, TreeEnsemble
from trustmo.explain.structure.trees.readers import base

# Each link of a loss, and the factor on the raw score.
_LINKS = {
    "IdentityLink": (links.IDENTITY, 1),
    "LogLink": (links.EXP, 1),
    "LogitLink": (links.LOGISTIC, 1),
    "HalfLogitLink": (links.LOGISTIC, 2),
    "MultinomialLogit": (links.SOFTMAX, 1),
}
_HISTOGRAM_LEVELS = 256


class _ClassicTrees(base.TreeModel):
    estimator: Any

    def inputs(self, X: Any) -> Floats:
        return base.numbers(X, self.used, np.float32)


class AveragedTrees(_ClassicTrees):
    """One tree, a forest or a bag of trees."""

    def __init__(self, estimator: Any, members: list[Any]) -> None:
        self.estimator = estimator
        sizes = np.array([member.tree_.node_count for member in members])
        n_outputs = len(getattr(estimator, "classes_", [None]))
        values = base.leaf_table(sizes.sum(), n_outputs)
        for member, own in zip(members, np.split(values, np.cumsum(sizes)[:-1]), strict=True):
            leaves = member.tree_.value[:, 0] / len(members)
            # A bagged tree may have met only some classes, which it knows by their positions.
            own[:, slice(None) if leaves.shape == own.shape else member.classes_] = leaves
        trees = _classic(members, values)
        if hasattr(estimator, "estimators_features_"):
            tree = np.repeat(np.arange(len(members)), sizes)
            trees.feature[:] = np.array(estimator.estimators_features_)[tree, trees.feature]
        super().__init__(trees, links.IDENTITY)

    def raw_scores(self, X: Any) -> Any:
        return getattr(self.estimator, "predict_proba", self.estimator.predict)(X)


class BoostedTrees(_ClassicTrees):
    def __init__(self, estimator: Any) -> None:
        from sklearn.dummy import DummyClassifier, DummyRegressor

        if not isinstance(estimator.init_, str | DummyClassifier | DummyRegressor):
            raise NotApplicable("its boosting starts from another model, given as init")
        self.estimator = estimator
        members, n_outputs = list(estimator.estimators_.ravel()), estimator.estimators_.shape[1]
        leaves = [member.tree_.value[:, 0, 0] * estimator.learning_rate for member in members]
        outputs = np.repeat(np.arange(len(members)) % n_outputs, [len(own) for own in leaves])
        values = base.one_output_each(np.concatenate(leaves), outputs, n_outputs)
        offset = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_)))
        super().__init__(_classic(members, values, offset), *_link(estimator))

    def raw_scores(self, X: Any) -> Any:
        return getattr(self.estimator, "decision_function", self.estimator.predict)(X)


class HistogramTrees(base.TreeModel):
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        members = [member for iteration in estimator._predictors for member in iteration]
        sizes = np.array([len(member.nodes) for member in members])
        # As bytes, since NumPy is slow to join arrays of records.
        joined = b"".join(member.nodes.tobytes() for member in members)
        nodes, tree = np.frombuffer(joined, members[0].nodes.dtype), np.arange(len(members))
        tree, n_outputs = np.repeat(tree, sizes), estimator.n_trees_per_iteration_
        left = np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(np.int64))
        trees = base.ensemble(
            **base.joined_nodes(sizes, left, nodes["right"]),
            feature=nodes["feature_idx"],
            threshold=nodes["num_threshold"],
            missing_left=nodes["missing_go_to_left"],
            values=base.one_output_each(nodes["value"], tree % n_outputs, n_outputs),
            offset=estimator._baseline_prediction,
        )
        if len(split := np.flatnonzero(nodes["is_categorical"] & (left != LEAF))):
            sets = [member.raw_left_cat_bitsets for member in members]
            first = base.starts_of(np.array([len(own) for own in sets]))
            words = np.concatenate(sets)[first[tree[split]] + nodes["bitset_idx"][split]]
            n_levels = np.full(len(split), _HISTOGRAM_LEVELS)
            trees = base.with_levels(
                trees, split, n_levels, base.bits_of(words), trees.missing_left[split]
            )
        super().__init__(trees, *_link(estimator))

    @property
    def columns(self) -> Ints:
        categorical = self.estimator.is_categorical_
        # The estimator's own encoder moves the categorical columns to the front.
        return (
            self.used if categorical is None else np.argsort(~categorical, stable=True)[self.used]
        )

    def inputs(self, X: Any) -> Floats:
        return base.numbers(self.estimator._preprocess_X(X, reset=False), self.used)

    def raw_scores(self, X: Any) -> Any:
        return self.estimator._raw_predict(X)


def read_sklearn(estimator: EstimatorLike) -> base.TreeModel | None:
    from sklearn import ensemble as e
    from sklearn.tree import BaseDecisionTree

    if isinstance(estimator, BaseDecisionTree):
        return AveragedTrees(estimator, [estimator])
    if isinstance(estimator, e.GradientBoostingClassifier | e.GradientBoostingRegressor):
        return BoostedTrees(estimator)
    if isinstance(estimator, e.HistGradientBoostingClassifier | e.HistGradientBoostingRegressor):
        return HistogramTrees(estimator)
    averages = (
        e.RandomForestClassifier,
        e.RandomForestRegressor,
        e.ExtraTreesClassifier,
        e.ExtraTreesRegressor,
        e.BaggingClassifier,
        e.BaggingRegressor,
    )
    if isinstance(estimator, averages) and isinstance(estimator.estimators_[0], BaseDecisionTree):
        return AveragedTrees(estimator, estimator.estimators_)
    return None


def _link(estimator: Any) -> tuple[links.Link, int]:
    return _LINKS[type(estimator._loss.link).__name__]


def _classic(members: list[Any], values: Floats, offset: Any = 0.0) -> TreeEnsemble:
    def field(name: str) -> Any:
        return np.concatenate([getattr(member.tree_, name) for member in members])

    sizes = np.array([member.tree_.node_count for member in members])
    return base.ensemble(
        **base.joined_nodes(sizes, field("children_left"), field("children_right")),
        feature=np.maximum(field("feature"), 0),
        threshold=field("threshold"),
        missing_left=field("missing_go_to_left"),
        values=values,
        offset=offset,
    )
