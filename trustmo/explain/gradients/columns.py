"""Sums values over z into the original columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from trustmo.core.arrays import Bools, Floats, Ints
from trustmo.explain.gradients.ownership import Survey
from trustmo.explain.structure.encoder import Encoder
from trustmo.explain.structure.probing import NO_OWNER, find_owners


@dataclass(frozen=True)
class Encoded:
    """Rows as z, with the owner of each z column.

    `counted` leaves out the z columns that never vary, and `held` also leaves out the levels
    of a one-hot block that the row does not have.
    """

    z: Floats
    owners: Ints
    counted: Bools
    held: Bools


@dataclass(frozen=True)
class Columns:
    encoder: Encoder
    seen: Survey
    owners: Ints

    def encode(self, rows: pd.DataFrame) -> Encoded:
        seen, z = self.seen, self.encoder(rows)
        known = self.owners != NO_OWNER
        # Such as a level that the model was fitted with and the reference data lacks.
        novel = ~known & seen.differs(z, seen.low)
        owners = self.owners
        if novel.any():
            strays = rows.loc[novel.any(axis=1), list(self.encoder.call.columns)]
            donors = seen.probes.iloc[np.zeros(len(strays), dtype=int)]
            found = find_owners(self.encoder, len(owners), strays, donors, seen.differs)
            owners = np.where(known, owners, found)
        counted = known | novel
        in_block = self.total(counted.astype(float), owners)[:, owners] > 1
        absent = in_block & seen.two_valued & (z < (seen.low + seen.high) / 2)
        return Encoded(z, owners, counted, counted & ~absent)

    def total(self, values: Floats, owners: Ints) -> Floats:
        owned = np.flatnonzero(owners != NO_OWNER)
        shape = (len(owners), len(self.encoder.call.columns))
        return values @ sparse.csr_array((np.ones(len(owned)), (owned, owners[owned])), shape)
