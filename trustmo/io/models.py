"""Loads a model from a file without running code from it, unless the user allows that."""

import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

from trustmo.core.adapters import OnnxModel, adapted
from trustmo.core.errors import InputError, ModelError
from trustmo.core.text import quoted
from trustmo.io.atomic import FilePath
from trustmo.io.documents import checked_file

MAX_MODEL_BYTES = 2_000_000_000

# Parts of scikit-learn's own models that skops does not trust by default. The list is fixed:
# what a file says it needs is never a reason to trust it.
_TRUSTED = (
    "functools.partial",
    "numpy.dtype",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
    "scipy.interpolate._bsplines.BSpline",
    "sklearn._loss.loss.HalfTweedieLossIdentity",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._classification.balanced_accuracy_score",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._scorer._CurveScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.utils.validation.check_array",
)


def load_model(path: FilePath, trust: Sequence[str] = (), allow_pickle: bool = False) -> Any:
    file = checked_file(path, MAX_MODEL_BYTES)
    if file.suffix.lower() == ".onnx":
        return OnnxModel(file)
    pickled = not zipfile.is_zipfile(file)
    if pickled and not allow_pickle:
        raise InputError(
            f"{file} is not a skops file. Opening a pickle or joblib file runs any code in it. If "
            "you trust where it came from, pass --allow-pickle; or save the model with skops."
        )
    try:
        if pickled:
            import joblib

            return adapted(joblib.load(file))
        from skops import io as skops

        needed = skops.get_untrusted_types(file=file)
        if not (strangers := [name for name in needed if name not in (*_TRUSTED, *trust)]):
            return skops.load(file, trusted=[*_TRUSTED, *trust])
    except Exception as error:
        raise ModelError(f"Cannot load {file}: {type(error).__name__}: {error}") from error
    raise InputError(
        f"{file} needs {quoted(strangers, 20)}, which trustmo does not trust by default. "
        "If you do, name each with --trust."
    )


def known_levels(model: Any, columns: Sequence[str]) -> dict[str, list[Any]]:
    """The categories that a scikit-learn model's encoders learnt for each column."""
    return {name: list(levels) for name, levels in _levels(model, list(columns))}


def _levels(part: Any, columns: list[str]) -> Iterator[tuple[str, Any]]:
    columns = list(getattr(part, "feature_names_in_", columns))
    if hasattr(part, "categories_") and len(part.categories_) == len(columns):
        yield from zip(columns, part.categories_, strict=True)
    for _, step in getattr(part, "steps", ()):
        yield from _levels(step, columns)
        if hasattr(step, "transformers_"):
            # It reorders the columns, so their names no longer follow them.
            break
    for _, step, _ in getattr(part, "transformers_", ()):
        yield from _levels(step, [])
    for name in ("best_estimator_", "estimator_", "_preprocessor"):
        if (inner := getattr(part, name, None)) is not None:
            yield from _levels(inner, columns)
