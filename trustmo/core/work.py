"""Runs independent steps, in other processes if asked, and shows their progress."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from pickle import PicklingError
from typing import TYPE_CHECKING, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from trustmo.core.errors import InputError
from trustmo.core.validation import check_jobs, check_seconds

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    n_jobs: int = 1
    bars: "Progress | None" = None
    deadline: float = math.inf

    @property
    def expired(self) -> bool:
        """Whether the time limit has passed."""
        return time.monotonic() >= self.deadline

    def counting(self, stage: str, total: int) -> Iterator[int]:
        """`range(total)` with a progress bar, which fills if the loop ends early."""
        if self.bars is None or not total:
            yield from range(total)
            return
        bar = self.bars.add_task(stage, total=total)
        try:
            for done in range(total):
                yield done
                self.bars.advance(bar)
        finally:
            self.bars.update(bar, completed=total)

    def run(self, stage: str, steps: Sequence[Callable[[], T]]) -> list[T]:
        """Run the steps and return their results in order."""
        n_jobs = self.n_jobs if len(steps) > 1 else 1
        try:
            results = Parallel(n_jobs, return_as="generator")(map(delayed(_run_step), steps))
            return [
                found for _, found in zip(self.counting(stage, len(steps)), results, strict=True)
            ]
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
    if not progress:
        yield Workers(jobs, None, deadline)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as display:
        yield Workers(jobs, display, deadline)


def one_thread() -> AbstractContextManager[object]:
    """The thread count changes the last digits of a matrix product, and a search amplifies those.

    One thread everywhere makes results the same for any n_jobs.
    """
    return _thread_pools().limit(limits=1, user_api="blas")


def _run_step(step: Callable[[], T]) -> T:
    with one_thread():
        return step()


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)

    return ThreadpoolController()
