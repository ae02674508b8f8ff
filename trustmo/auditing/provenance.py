"""Records what was audited and with which versions."""

import hashlib
import platform
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.errors import InputTypeError
from trustmo.core.model import Model
from trustmo.core.version import __version__
from trustmo.results.audit import Provenance

_ALWAYS = ("numpy", "pandas", "scipy", "scikit-learn")
_FOR_EXPLANATIONS = ("shap", "lime", "pymoo")


def data_hash(parts: Iterable[Any]) -> str:
    """SHA-256 of tables, arrays and plain values. A table's index is left out."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.DataFrame):
            digest.update(repr([str(column) for column in part.columns]).encode())
            part = _row_hashes(part)
        if isinstance(part, np.ndarray):
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(repr(part).encode())
    return digest.hexdigest()


def _row_hashes(table: pd.DataFrame) -> np.ndarray:
    try:
        return pd.util.hash_pandas_object(table, index=False).to_numpy()
    except TypeError:
        # Cells such as lists cannot be hashed as they are.
        return pd.util.hash_pandas_object(table.astype(str), index=False).to_numpy()


def provenance(
    title: str,
    data_note: str,
    audited: Iterable[Any],
    n_rows: int,
    model: Model | None = None,
    seed: int | None = None,
    explained: bool = False,
) -> Provenance:
    for name, text in (("title", title), ("data_note", data_note)):
        if not isinstance(text, str):
            raise InputTypeError(f"{name} must be text, but got {text!r:.60}.")
    packages = _ALWAYS + _FOR_EXPLANATIONS * explained
    return Provenance(
        title=title,
        created=datetime.now(UTC).date().isoformat(),
        model=model.name if model else None,
        n_rows=n_rows,
        n_features=len(model.columns) if model else None,
        data_hash=data_hash(audited),
        data_note=data_note,
        seed=seed,
        versions={"trustmo": __version__, "Python": platform.python_version()}
        | {name: version(name) for name in packages},
    )
