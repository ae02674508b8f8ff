"""Reads from scikit-learn's own transformers which input each of their outputs comes from."""

import re
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from trustmo.core.arrays import Ints
from trustmo.explain.additive import Terms
from trustmo.explain.structure.probing import NO_OWNER, Entangled

# Each names an output after every input that it depends on. KNNImputer and Normalizer do not.
_NAMED_AFTER_INPUTS = {
    "Binarizer",
    "KBinsDiscretizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "MissingIndicator",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PolynomialFeatures",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "SimpleImputer",
    "SplineTransformer",
    "StandardScaler",
    "TargetEncoder",
}


def read_owners(steps: Sequence[Any], owners: Ints | None) -> Ints | None:
    """The owners of the steps' outputs, given those of their inputs. Raises `Entangled`.

    A step that is not known gives NO_OWNER, or None if even its width is not known.
    """
    for step in steps:
        width = getattr(step, "n_features_in_", None)
        if width is not None and (owners is None or len(owners) != width):
            owners = np.full(width, NO_OWNER)
        owners = None if owners is None else _through(step, owners)
    return owners


def runs_custom_code(step: Any) -> bool:
    """Whether any part of the step is not scikit-learn's, whose steps take each row on its own."""
    if step is None or isinstance(step, str):
        return False
    if not type(step).__module__.startswith("sklearn."):
        return True
    name = type(step).__name__
    if name == "FrozenEstimator":
        return runs_custom_code(step.estimator)
    if name == "FunctionTransformer":
        return not (_by_cell(step.func) or isinstance(step.func, Terms))
    lists = (getattr(step, key, ()) for key in ("steps", "transformers_", "transformer_list"))
    return any(runs_custom_code(entry[1]) for entries in lists for entry in entries)


def _by_cell(function: Any) -> bool:
    return function is None or (isinstance(function, np.ufunc) and function.signature is None)


def _through(step: Any, owners: Ints) -> Ints | None:
    name = type(step).__name__
    if step is None or isinstance(step, str):
        return owners[:0] if step == "drop" else owners
    # A subclass may transform in any way.
    if not type(step).__module__.startswith("sklearn."):
        return None
    if name == "Pipeline":
        return read_owners([part for _, part in step.steps], owners)
    if name == "FrozenEstimator":
        return _through(step.estimator, owners)
    if name == "FunctionTransformer" and isinstance(step.func, Terms):
        return owners[step.func.owners]
    if name == "FunctionTransformer":
        return owners if _by_cell(step.func) else None
    if name == "ColumnTransformer":
        return _side_by_side(step, owners)
    if name == "FeatureUnion":
        parts = [_through(part, owners) for _, part in step.transformer_list]
        known = [part for part in parts if part is not None]
        return np.concatenate(known) if len(known) == len(parts) else None
    if name in _NAMED_AFTER_INPUTS or hasattr(step, "get_support"):
        return _by_names(step, owners)
    if len(owners) == 1 or _has_one_owner(owners):
        return None
    raise Entangled(step)


def _has_one_owner(owners: Ints) -> bool:
    return len(set(owners)) == 1 and owners[0] != NO_OWNER


def _side_by_side(step: Any, owners: Ints) -> Ints | None:
    inputs = getattr(step, "_transformer_to_input_indices", None)
    if inputs is None:
        return None
    found = np.full(max(part.stop for part in step.output_indices_.values()), NO_OWNER)
    for name, part, _ in step.transformers_:
        block, taken = found[step.output_indices_[name]], owners[inputs[name]]
        if not len(block):
            continue
        if _has_one_owner(taken):
            block[:] = taken[0]
        elif (own := _through(part, taken)) is not None and len(own) == len(block):
            block[:] = own
    return found


def _by_names(step: Any, owners: Ints) -> Ints | None:
    nameless = copy(step)
    vars(nameless).pop("feature_names_in_", None)
    try:
        names = nameless.get_feature_names_out([f"⟦{j}⟧" for j in range(len(owners))])
    except (AttributeError, TypeError, ValueError):
        return None
    found = np.empty(len(names), np.intp)
    for j, name in enumerate(names):
        sources = {owners[int(tag)] for tag in re.findall(r"⟦(\d+)⟧", name)}
        if len(sources - {NO_OWNER}) > 1:
            raise Entangled(step)
        found[j] = min(sources, default=NO_OWNER)
    return found
