"""Reads each library's trees, one library a file."""

from trustmo.core.types import EstimatorLike
from trustmo.explain.errors import NotApplicable
from trustmo.explain.structure.trees.readers.base import TreeModel
from trustmo.explain.structure.trees.readers.catboost_trees import read_catboost
from trustmo.explain.structure.trees.readers.lightgbm_trees import read_lightgbm
from trustmo.explain.structure.trees.readers.sklearn_trees import read_sklearn
from trustmo.explain.structure.trees.readers.xgboost_trees import read_xgboost
from trustmo.models.adapters.base import comes_from

# The boosters' estimators inherit from scikit-learn, so it comes last.
_READERS = {
    "lightgbm": read_lightgbm,
    "xgboost": read_xgboost,
    "catboost": read_catboost,
    "sklearn": read_sklearn,
}


def read_trees(estimator: EstimatorLike) -> TreeModel | None:
    """None if it is no sum of trees. Raises `NotApplicable` for trees that cannot be read."""
    for library, read in _READERS.items():
        if comes_from(estimator, library):
            try:
                return read(estimator)
            except (AttributeError, LookupError, ValueError) as error:
                # No library promises to keep the form in which it stores its trees.
                raise NotApplicable(
                    f"this version of {library} stores its trees in an unknown form"
                ) from error
    return None
