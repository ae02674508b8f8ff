"""Finds the original column behind each encoded one, by swapping real values between rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.core.codebook import Codebook
from trustmo.explain.errors import NotApplicable
from trustmo.explain.structure.encoder import Encoder, batches

NO_OWNER = -1


class Entangled(NotApplicable):
    """An encoded column depends on several original columns."""

    def __init__(self, step: Any) -> None:
        super().__init__(step if isinstance(step, str) else type(step).__name__)

    def __str__(self) -> str:
        return f"{self.args[0]} combines several columns into one input"


def differs(z: Floats, other: Floats) -> Bools:
    """Where two encodings differ by more than rounding. Two missing values are alike."""
    return ~np.isclose(z, other, rtol=1e-12, atol=0, equal_nan=True)


def find_owners(
    encode: Encoder,
    width: int,
    rows: pd.DataFrame,
    donors: pd.DataFrame,
    differs: Callable[[Floats, Floats], Bools] = differs,
) -> Ints:
    """The owner of each encoded column that differs between a row and its donor; else NO_OWNER.

    For each bit of a column's position, the columns with that bit set are swapped. An encoded
    column with one owner either follows the swap in every pair or in none, which spells out the
    owner's position in log2(columns) rounds. One with several owners does neither in some round.
    """
    count = rows.shape[1]
    bits = np.arange((count - 1).bit_length())
    swaps = np.vstack([np.zeros(count, bool), (np.arange(count) >> bits[:, None]) % 2 == 1])
    book, codes = Codebook.of(donors, rows)
    varies = np.zeros(width, dtype=bool)
    moved = np.zeros((len(bits), width), dtype=bool)
    stayed = np.zeros_like(moved)
    for part in batches(len(rows), len(swaps) * max(width, count) // 2):
        pair = np.stack([side[part] for side in codes])
        mixed = np.where(swaps[:, None, None], pair[::-1], pair)
        z = encode(book.decode(mixed.reshape(-1, count)))
        if z.shape[1] != width:
            raise NotApplicable("the number of the model's inputs depends on the rows")
        z = z.reshape(*mixed.shape[:-1], width)
        varies |= differs(z[0, 0], z[0, 1]).any(axis=0)
        moved |= differs(z[1:], z[0]).any(axis=(1, 2))
        stayed |= differs(z[1:], z[0, ::-1]).any(axis=(1, 2))
    owners = (1 << bits) @ moved
    if (moved & stayed).any() or (owners >= count).any():
        raise Entangled(encode.steps[-1])
    return np.where(varies, owners, NO_OWNER)
