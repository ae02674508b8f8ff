"""Surveys z over the reference data, and finds the original column behind each of its own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.core.seeds import stream
from trustmo.explain.errors import NotApplicable
from trustmo.explain.structure.encoder import Encoder, batches
from trustmo.explain.structure.probing import find_owners

_MAX_WIDTH = 10_000
_ORDINARY_ROWS = 200


class FiniteEncoder(Encoder):
    def __call__(self, table: pd.DataFrame) -> Floats:
        z = super().__call__(table)
        if not np.isfinite(z).all():
            raise NotApplicable("the model's preprocessed input is not a table of finite numbers")
        return z


@dataclass(frozen=True)
class Survey:
    """What z holds over the reference data. `probes` are rows on which all that can vary does."""

    low: Floats
    high: Floats
    two_valued: Bools
    probes: pd.DataFrame

    def differs(self, z: Floats, other: Floats) -> Bools:
        """Where two encodings differ by more than rounding."""
        slack = 1e-6 * (self.high - self.low) + 1e-12 * np.abs(self.high)
        return np.abs(z - other) > slack


def survey(encode: Encoder, data: pd.DataFrame) -> Survey:
    first = encode(data.head(1))
    width = first.shape[1]
    if width > _MAX_WIDTH:
        raise NotApplicable(
            f"the preprocessing makes {width:,} inputs, and gradients are limited to {_MAX_WIDTH:,}"
        )
    ends = np.vstack([first, first])
    end_rows = np.zeros((2, width), dtype=int)
    between = np.zeros(width, dtype=bool)
    for part in batches(len(data), max(width, data.shape[1])):
        z = np.vstack([ends, encode(data.iloc[part])])
        at = np.vstack([z.argmin(axis=0), z.argmax(axis=0)])
        ends = np.take_along_axis(z, at, axis=0)
        earlier = np.take_along_axis(end_rows, np.minimum(at, 1), axis=0)
        end_rows = np.where(at < 2, earlier, part.start + at - 2)
        between |= ((z > ends[0]) & (z < ends[1])).any(axis=0)

    random = stream(0, "gradient probes")
    ordinary = random.permutation(len(data))[:_ORDINARY_ROWS]
    # An imputer may consult the other columns, but only where a value is missing.
    missing = data.isna().to_numpy().argmax(axis=0)
    chosen = random.permutation(np.unique(np.concatenate([end_rows.ravel(), ordinary, missing])))
    return Survey(ends[0], ends[1], ~between, data.iloc[chosen])


def probe_owners(encode: Encoder, seen: Survey) -> Ints:
    """The owner of each z column that varies in the reference data."""
    probes = seen.probes
    if seen.differs(encode(probes.head(1)), encode(probes.head(20))[:1]).any():
        raise NotApplicable("the preprocessing of a row depends on the other rows given with it")
    at = np.arange(len(probes))
    donors = np.concatenate([np.roll(at, 1), np.roll(at, 2)])
    rows = probes.iloc[np.tile(at, 2)]
    return find_owners(encode, len(seen.low), rows, probes.iloc[donors], seen.differs)
