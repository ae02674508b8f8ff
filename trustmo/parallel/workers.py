"""Runs independent steps, in other processes if asked, and shows their progress."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pickle import PicklingError
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from trustmo.core.arrays import Ints
from trustmo.core.errors import InputError
from trustmo.core.interrupts import stop_if_interrupted
from trustmo.core.seeds import stream
from trustmo.core.validation import check_jobs, check_seconds
from trustmo.parallel.cluster import SharedData, active_client, unpacked

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    """With no `n_jobs`, joblib's own configuration decides where steps run."""

    n_jobs: int | None = 1
    bars: "Progress | None" = None
    deadline: float = math.inf
    shared_data: SharedData = field(default_factory=SharedData)
    _spent_shares: list[float] = field(default_factory=list)

    @property
    def expired(self) -> bool:
        """Whether the time limit has passed."""
        return time.monotonic() >= self.deadline

    @property
    def cut_short(self) -> bool:
        """Whether work may have been left out, for want of time in all or in a `share`."""
        return self.expired or bool(self._spent_shares)

    @contextmanager
    def share(self, fraction: float) -> Iterator["Workers"]:
        """Workers with a part of the time that is left, so that later stages still get some."""
        now = time.monotonic()
        part = replace(self, deadline=now + fraction * (self.deadline - now))
        yield part
        if part.expired:
            self._spent_shares.append(fraction)

    def batches(self, n_rows: int, size: int, seed: int | None = None) -> list[Ints]:
        """The positions of each step's rows. Under a time limit that is one, as no step is cut off.

        With a `seed` those come in a random order, so that the first few stand for all.
        """
        rows = np.arange(n_rows)
        if math.isinf(self.deadline):
            return [rows[start : start + size] for start in range(0, n_rows, size)]
        order = rows if seed is None else stream(seed, "order of steps").permutation(rows)
        return list(order[:, None])

    def ticking(self, stage: str, items: Iterable[T], total: int | None = None) -> Iterator[T]:
        """The items with a progress bar, which fills if the loop ends early."""
        stop_if_interrupted()
        if self.bars is None or total == 0:
            for item in items:
                yield item
                stop_if_interrupted()
            return
        bar = self.bars.add_task(stage, total=total)
        try:
            for item in items:
                yield item
                stop_if_interrupted()
                self.bars.advance(bar)
        finally:
            self.bars.update(bar, total=1, completed=1)

    def run(
        self, stage: str, steps: Sequence[Callable[[], T]], *, optional: bool = False
    ) -> list[T]:
        """Run the steps and return their results in order.

        Once the time is up, no further `optional` step starts, though the first always does.
        """
        due = (step for k, step in enumerate(steps) if not (optional and k and self.expired))
        results: Iterable[T] = map(_run_step, due)
        try:
            if len(steps) > 1 and self.n_jobs != 1:
                if client := active_client():
                    # Packed here, since joblib would draw from a generator inside Dask's own loop.
                    packs = [self.shared_data.packed(step, client) for step in steps]
                    calls = (
                        delayed(_run_packed)(pack) for pack, _ in zip(packs, due, strict=False)
                    )
                else:
                    calls = (delayed(_run_step)(step) for step in due)
                results = Parallel(self.n_jobs, return_as="generator", batch_size=1)(calls)
            return list(self.ticking(stage, results, len(steps)))
        except PicklingError as error:
            raise InputError(
                "The model, or a function of yours, cannot be sent to another process. "
                "Leave n_jobs out to run in this one."
            ) from error

    def run_here(self, stage: str, step: Callable[[], T]) -> T:
        """Run one step in this process."""
        return self.run(stage, [step])[0]


@contextmanager
def workers(
    n_jobs: int | None = None, progress: bool = False, time_limit: float | None = None
) -> Iterator[Workers]:
    jobs, deadline = check_jobs(n_jobs), time.monotonic() + check_seconds(time_limit)
    with closing(SharedData()) as shared_data, _bars() if progress else nullcontext() as bars:
        yield Workers(jobs, bars, deadline, shared_data)


def _bars() -> "Progress":
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
    )
    return bars.Progress(*columns, console=Console(stderr=True), redirect_stdout=False)


def one_thread() -> AbstractContextManager[object]:
    """The thread count changes the last digits of a matrix product, and a search amplifies those.

    One thread everywhere makes results the same for any n_jobs.
    """
    return _thread_pools().limit(limits=1, user_api="blas")


def _run_step(step: Callable[[], T]) -> T:
    with one_thread():
        return step()


def _run_packed(step: bytes) -> Any:
    return _run_step(unpacked(step))


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)

    return ThreadpoolController()
