"""Compiles the kernels, to run outside the interpreter's lock."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return njit(cache=True, nogil=True)(function)
    except RuntimeError:
        # There is no folder that it may write to, so each process compiles for itself.
        return njit(nogil=True)(function)
