import math
import random
import warnings

import numpy as np
import pytest

from trustmo import TrustmoError
from trustmo.core.seeds import child_seed, preserved_global_state, resolve_seed
from trustmo.core.text import listing, number, percent, quantity


def test_streams_depend_on_the_seed_and_the_purpose_alone():
    keys = [(0, "a"), (0, "b"), (1, "a"), (0, "a", 0), (0, "a", 1)]
    seeds = [child_seed(*key) for key in keys]
    assert len(set(seeds)) == len(keys)
    assert [child_seed(*key) for key in reversed(keys)] == seeds[::-1]


@pytest.mark.parametrize("seed", [-1, 0.5, True, np.random.default_rng(0)])
def test_bad_seeds(seed):
    with pytest.raises(TrustmoError, match="random_state"):
        resolve_seed(seed)


def test_global_state_comes_back_after_an_error():
    def state():
        _, keys, position, *_ = np.random.get_state()
        return keys.tolist(), position, random.getstate(), list(warnings.filters)

    before = state()
    with pytest.raises(KeyError), preserved_global_state():
        np.random.random()
        random.random()
        warnings.simplefilter("ignore")
        raise KeyError
    assert state() == before


def test_rounding_never_makes_none_or_all():
    shown = [percent(share) for share in (0, 1e-5, 0.4485, 0.99999, 1, math.nan)]
    assert shown == ["0.0%", "<0.1%", "44.9%", ">99.9%", "100.0%", "undefined"]


def test_numbers():
    assert [number(value) for value in (-1e-9, -1234.5, math.inf)] == ["0.00", "−1,234.50", "∞"]
    assert [quantity(value) for value in (0.00123456, 123456.7)] == ["0.001235", "123,457"]


def test_listing():
    assert [listing("abcd"[:n], 3) for n in (1, 3, 4)] == ["a", "a, b and c", "a, b, c and 1 more"]
