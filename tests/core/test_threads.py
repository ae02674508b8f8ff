"""Calls that overlap in two threads leave the process's settings as they were."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import matplotlib
import numpy as np
import pytest

import trustmo as tm
from trustmo.core.seeds import preserved_global_state, seeded_global_state
from trustmo.plotting.style import styled


def overlap(first, second, last_step=lambda: None):
    """The first in is the first out: the order in which saving and restoring goes wrong."""
    inside, left = threading.Event(), threading.Event()

    def follow():
        with second():
            inside.set()
            left.wait()
            return last_step()

    with ThreadPoolExecutor(1) as pool:
        with first():
            follower = pool.submit(follow)
            # A context that admits one thread at a time keeps the other waiting.
            inside.wait(0.2)
        left.set()
        return follower.result()


def settings():
    return dict(matplotlib.rcParams.copy()), list(warnings.filters)


@contextmanager
def careless_library():
    with preserved_global_state():
        warnings.simplefilter("ignore")
        np.random.seed(1)
        yield


@pytest.mark.parametrize("context", [styled, careless_library])
def test_overlapping_contexts_restore_the_users_settings(context):
    before = settings()
    np.random.seed(5)
    overlap(context, context)
    assert settings() == before
    assert np.random.random() == np.random.RandomState(5).random()


def test_a_thread_that_ends_leaves_anothers_seed_alone():
    drawn = overlap(preserved_global_state, lambda: seeded_global_state(3), np.random.random)
    assert drawn == np.random.RandomState(3).random()


def test_reports_made_at_once_are_alike_and_leave_matplotlib_alone():
    audit = tm.audit_predictions([0, 1] * 9, [0, 1, 1] * 6, sensitive_features=list("ab") * 9)
    page, before = audit.to_html(), settings()
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda _: audit.to_html(), range(4))) == {page}
    assert settings() == before
