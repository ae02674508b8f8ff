"""Independent random streams from one seed, and a guard for the process's global state."""

import random
import secrets
import threading
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import numpy as np

from trustmo.core.validation import check_count


def resolve_seed(random_state: int | None) -> int:
    """Return the seed to use and to record; None draws a fresh one."""
    if random_state is None:
        return secrets.randbits(32)
    return check_count("random_state", random_state, minimum=0)


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """A generator that depends on the seed and its purpose alone, never on call order."""
    keys = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in purpose]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=keys))


def child_seed(seed: int, *purpose: str | int) -> int:
    """The same as `stream`, for libraries that take a plain integer."""
    return int(stream(seed, *purpose).integers(2**31))


_GLOBAL_GENERATORS = threading.RLock()


@contextmanager
def _restoring() -> Iterator[None]:
    numpy_state, python_state = np.random.get_state(), random.getstate()
    try:
        with warnings.catch_warnings():
            yield
    finally:
        # Another thread that has seeded the generators is drawing from them, and restores them.
        if _GLOBAL_GENERATORS.acquire(blocking=False):
            try:
                np.random.set_state(numpy_state)
                random.setstate(python_state)
            finally:
                _GLOBAL_GENERATORS.release()


class _SharedContext:
    """A context that several threads can be inside: the first opens it, and the last closes it.

    Threads that each saved and restored a setting of the process would restore each other's.
    """

    def __init__(self, open_context: Callable[[], AbstractContextManager[object]]) -> None:
        self._open_context = open_context
        self._lock = threading.RLock()
        self._stack = ExitStack()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._stack.enter_context(self._open_context())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._stack.close()


_USERS_STATE = _SharedContext(_restoring)


@contextmanager
def preserved_global_state() -> Iterator[None]:
    """Undo what libraries do to the global generators and the warning filters."""
    with _USERS_STATE, _restoring():
        yield


@contextmanager
def seeded_global_state(seed: int) -> Iterator[None]:
    """For code that draws from the global generators: seed them, and put them back after."""
    with _USERS_STATE, _GLOBAL_GENERATORS, _restoring():
        np.random.seed(seed)
        random.seed(seed)
        yield
