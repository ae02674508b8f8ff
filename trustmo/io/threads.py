"""Works on the pieces of a file in a few threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

_MOST_THREADS = 4
_Piece = TypeVar("_Piece")
_Result = TypeVar("_Result")


def in_threads(work: Callable[[_Piece], _Result], pieces: Iterable[_Piece]) -> Iterator[_Result]:
    """Like `map`. It works only a few pieces ahead, so that memory does not grow with a file."""
    n_threads = min(pa.cpu_count(), _MOST_THREADS)
    pending: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(n_threads) as pool:
        for piece in pieces:
            pending.append(pool.submit(work, piece))
            if len(pending) > n_threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
