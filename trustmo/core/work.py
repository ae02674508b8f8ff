"""Runs independent steps, in other processes if asked, and shows their progress."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pickle import PicklingError
from typing import TYPE_CHECKING, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from trustmo.core.errors import InputError
from trustmo.core.validation import check_jobs

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    n_jobs: int = 1
    bars: "Progress | None" = None

    def run(self, stage: str, steps: Sequence[Callable[[], T]]) -> list[T]:
        """Run the steps and return their results in order."""
        bar = self.bars.add_task(stage, total=len(steps)) if self.bars and steps else None
        n_jobs = self.n_jobs if len(steps) > 1 else 1
        results = []
        try:
            for result in Parallel(n_jobs, return_as="generator")(map(delayed(_run_step), steps)):
                results.append(result)
                if self.bars and bar is not None:
                    self.bars.advance(bar)
        except PicklingError as error:
            raise InputError(
                "The model, or a function of yours, cannot be sent to another process. "
                "Leave n_jobs out to run in this one."
            ) from error
        return results

    def run_here(self, stage: str, step: Callable[[], T]) -> T:
        """Run one step in this process."""
        return self.run(stage, [step])[0]


@contextmanager
def workers(n_jobs: int | None = None, progress: bool = False) -> Iterator[Workers]:
    jobs = check_jobs(n_jobs)
    if not progress:
        yield Workers(jobs)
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
        yield Workers(jobs, display)


def _run_step(step: Callable[[], T]) -> T:
    # The thread count changes the last digits of a matrix product, and a search amplifies
    # those. One thread everywhere makes results the same for any n_jobs.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return step()


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)

    return ThreadpoolController()
