"""CatBoost's trees, from the JSON in which it saves them."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from trustmo.core.arrays import Floats, Ints
from trustmo.core.types import EstimatorLike
from trustmo.explain.errors import NotApplicable
from trustmo.explain.structure.trees import links
from trustmo.explain.structure.trees.ensemble import LEAF
from trustmo.explain.structure.trees.readers import base
from trustmo.models.adapters.base import unwrapped

_LINKS = {
    "Logloss": links.LOGISTIC,
    "CrossEntropy": links.LOGISTIC,
    "Focal": links.LOGISTIC,
    "MultiClassOneVsAll": links.LOGISTIC,
    "MultiClass": links.SOFTMAX,
    "Poisson": links.EXP,
    "Tweedie": links.EXP,
}


class CatBoostTrees(base.TreeModel):
    """CatBoost keeps levels as hashes, so the turns at its categorical splits are asked of it.

    Each such split is an input of 0 or 1, numbered after the columns of X. In a symmetric tree it
    is one bit of the leaf's index, and `asked` holds that tree, that bit and the column.
    """

    def __init__(self, booster: Any) -> None:
        self.booster, self.n_columns = booster, len(booster.feature_names_)
        if booster.get_text_feature_indices() or booster.get_embedding_feature_indices():
            raise NotApplicable("it has text or embedding features")
        saved = _saved(booster)
        scale, bias = saved["scale_and_bias"]
        splits = _Splits(saved["features_info"], self.n_columns)
        n_outputs = len(bias)
        if "oblivious_trees" in saved:
            nodes, split, values = _symmetric(saved["oblivious_trees"], splits, n_outputs)
        else:
            nodes, split, values = _nested(saved["trees"], splits, n_outputs)
        feature, threshold, missing_left = np.array([*splits.rules, (0, 0, 0)])[split].T
        trees = base.ensemble(
            **nodes,
            feature=feature,
            threshold=threshold,
            missing_left=missing_left,
            values=values * scale,
            offset=bias,
        )
        self.asked = np.array(splits.asked, np.int64).reshape(-1, 3)
        loss = booster.get_all_params().get("loss_function", "").partition(":")[0]
        super().__init__(trees, _LINKS.get(loss, links.IDENTITY))

    @property
    def columns(self) -> Ints:
        return np.append(self.used[self.used < self.n_columns], self.asked[:, 2])

    def inputs(self, X: Any) -> Floats:
        found = base.numbers(X, self.used[self.used < self.n_columns], np.float32)
        if not len(self.asked):
            return found
        tree, bit, _ = self.asked.T
        turns = self.booster.calc_leaf_indexes(X).T[tree] >> bit[:, None].astype(np.uint8) & 1
        return np.vstack([found, turns])

    def raw_scores(self, X: Any) -> Any:
        import catboost

        return catboost.CatBoost.predict(self.booster, X, prediction_type="RawFormulaVal")


def read_catboost(estimator: EstimatorLike) -> CatBoostTrees:
    return CatBoostTrees(unwrapped(estimator))


def _saved(booster: Any) -> dict[str, Any]:
    import catboost

    try:
        with TemporaryDirectory() as folder:
            file = Path(folder, "model.json")
            booster.save_model(str(file), format="json")
            return json.loads(file.read_text(encoding="utf-8", errors="replace"))
    except (OSError, catboost.CatBoostError) as error:
        raise NotApplicable("CatBoost could not write its trees to a temporary file") from error


class _Splits:
    """The distinct splits that the trees make. A rule is an input, a threshold and NaN's turn."""

    def __init__(self, features: dict[str, Any], n_columns: int) -> None:
        self.rules: list[tuple[int, float, bool]] = []
        self.asked: list[tuple[int, int, int]] = []
        self._positions: dict[int, int] = {}
        self._n_columns = n_columns
        self._floats = {own["feature_index"]: own for own in features.get("float_features", [])}
        categorical = features.get("categorical_features", [])
        self._categorical = {own["feature_index"]: own["flat_feature_index"] for own in categorical}
        # Splits are numbered through all borders, then all one-hot levels, then all statistics.
        self._first_statistic = sum(len(own["borders"] or ()) for own in self._floats.values())
        self._first_statistic += sum(len(own.get("values", ())) for own in categorical)
        self._statistics = [own for own in features.get("ctrs", []) for _ in own["borders"]]

    def position(self, split: dict[str, Any], place: tuple[int, int] | None = None) -> int:
        """`place` is the symmetric tree that makes the split, and the split's bit there."""
        if split["split_index"] not in self._positions:
            self._positions[split["split_index"]] = len(self.rules)
            self.rules.append(self._rule(split, place))
        return self._positions[split["split_index"]]

    def _rule(
        self, split: dict[str, Any], place: tuple[int, int] | None
    ) -> tuple[int, float, bool]:
        if split["split_type"] == "FloatFeature":
            own = self._floats[split["float_feature_index"]]
            border = float(np.float32(split["border"]))
            return own["flat_feature_index"], border, own["nan_value_treatment"] != "AsTrue"
        if place is None:
            raise NotApplicable(
                "it splits categories in trees that are not symmetric "
                "(train it with grow_policy='SymmetricTree' to avoid that)"
            )
        self.asked.append((*place, self._column(split)))
        return self._n_columns + len(self.asked) - 1, 0.5, True

    def _column(self, split: dict[str, Any]) -> int:
        if split["split_type"] == "OneHotFeature":
            return self._categorical[split["cat_feature_index"]]
        parts = self._statistics[split["split_index"] - self._first_statistic]["elements"]
        if len(parts) > 1:
            raise NotApplicable(
                "it splits on combinations of columns "
                "(train it with max_ctr_complexity=1 to avoid that)"
            )
        return self._categorical[parts[0]["cat_feature_index"]]


def _symmetric(
    stored: list[dict[str, Any]], splits: _Splits, n_outputs: int
) -> tuple[dict[str, Ints], Ints, Floats]:
    """Full trees, level by level. The root makes the split of the leaf index's highest bit."""
    depths = np.array([len(tree["splits"] or ()) for tree in stored])
    sizes = 2 ** (depths + 1) - 1
    values = base.leaf_table(sizes.sum(), n_outputs)
    made = np.full((len(stored), depths.max() + 1), -1)
    for i, tree in enumerate(stored):
        for bit, split in enumerate(tree["splits"] or ()):
            made[i, depths[i] - 1 - bit] = splits.position(split, (i, bit))
    node = np.arange(sizes.sum()) - np.repeat(base.starts_of(sizes), sizes)
    split = made[np.repeat(np.arange(len(stored)), sizes), np.log2(node + 1).astype(int)]
    leaves = np.concatenate([tree["leaf_values"] for tree in stored])
    values[split < 0] = leaves.reshape(-1, n_outputs)
    left = np.where(split < 0, LEAF, 2 * node + 1)
    return base.joined_nodes(sizes, left, left + 1), split, values


def _nested(
    stored: list[dict[str, Any]], splits: _Splits, n_outputs: int
) -> tuple[dict[str, Ints], Ints, Floats]:
    nodes, left = list(stored), []
    # The list grows as it is walked, until every node is in it.
    for node in nodes:
        left.append(len(nodes) if "split" in node else LEAF)
        if "split" in node:
            nodes += [node["left"], node["right"]]
    split = np.array([splits.position(node["split"]) if "split" in node else -1 for node in nodes])
    values = base.leaf_table(len(nodes), n_outputs)
    leaves = [node["value"] for node in nodes if "split" not in node]
    values[split < 0] = np.reshape(leaves, (-1, n_outputs))
    first = np.array(left)
    return {"roots": np.arange(len(stored)), "left": first, "right": first + 1}, split, values
