"""Fingerprints of data and of models."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd


def data_hash(parts: Iterable[Any]) -> str:
    """SHA-256 of tables, arrays and plain values. A table's index is left out."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.DataFrame):
            digest.update(repr([str(column) for column in part.columns]).encode())
            part = row_hashes(part)
        if isinstance(part, np.ndarray):
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(repr(part).encode())
    return digest.hexdigest()


def row_hashes(table: pd.DataFrame) -> np.ndarray:
    """A number for each row that depends on its values alone."""
    try:
        return pd.util.hash_pandas_object(table, index=False).to_numpy()
    except (TypeError, NotImplementedError):
        # Cells such as lists cannot be hashed as they are.
        return pd.util.hash_pandas_object(table.astype(str), index=False).to_numpy()
