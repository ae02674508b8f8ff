"""The one place where a pymoo algorithm is run."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import moocore
import numpy as np
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from pymoo.util.reference_direction import das_dennis

from trustmo.core.arrays import Floats
from trustmo.core.seeds import preserved_global_state, stream
from trustmo.optimize.indicators import hypervolume

_MOST_DIRECTIONS = 100


@dataclass(frozen=True)
class Search:
    """A box of genes and the function that scores a whole population, all minimised.

    `seeds` join the first population. `worst` bounds the hypervolume, and takes the place of
    an undefined objective, since one NaN would collapse the front.
    """

    evaluate: Callable[[Floats], Floats]
    lower: Floats
    upper: Floats
    seeds: Floats
    worst: Floats


@dataclass(frozen=True)
class Budget:
    """Stops early once `patience` generations have added less than `tolerance` of the volume."""

    generations: int = 60
    patience: int = 10
    tolerance: float = 1e-3

    def stalled(self, volumes: list[float]) -> bool:
        if len(volumes) <= self.patience:
            return False
        return volumes[-1] - volumes[-1 - self.patience] < self.tolerance * volumes[-1]


@dataclass(frozen=True)
class Archive:
    """Every non-dominated solution that was seen, and the hypervolume after each generation."""

    genes: Floats
    objectives: Floats
    hypervolumes: tuple[float, ...]


def nsga3(n_objectives: int, n_genes: int) -> Any:
    """NSGA-III with as many even directions as fit in 100, which is 91 for three objectives."""
    partitions = 1
    while partitions < 99 and len(das_dennis(partitions + 1, n_objectives)) <= _MOST_DIRECTIONS:
        partitions += 1
    return NSGA3(
        das_dennis(partitions, n_objectives),
        crossover=SBX(eta=30, prob=1.0),
        mutation=PM(eta=20, prob=1.0, prob_var=1 / n_genes),
        eliminate_duplicates=False,
    )


def evolve(search: Search, seed: int, budget: Budget, algorithm: Any = None) -> Archive:
    problem = _ArchivingProblem(search)
    runner = copy.deepcopy(algorithm) or nsga3(len(search.worst), len(search.lower))
    runner.initialization.sampling = _first_population(problem, runner.pop_size, seed)
    volumes: list[float] = []
    # NSGA-III switches off all warnings for the process.
    with preserved_global_state(), np.errstate(divide="ignore", invalid="ignore"):
        runner.setup(problem, seed=seed, termination=NoTermination())
        while len(volumes) < budget.generations and not budget.stalled(volumes):
            runner.next()
            volumes.append(problem.volume())
    return Archive(problem.genes, problem.objectives, tuple(volumes))


def _first_population(problem: "_ArchivingProblem", size: int, seed: int) -> Floats:
    search = problem.search
    shape = (max(size - len(search.seeds), 0), len(search.lower))
    drawn = stream(seed, "first population").uniform(search.lower, search.upper, shape)
    return np.vstack([search.seeds, drawn])


class _ArchivingProblem(Problem):
    """Keeps its own archive, because pymoo's result holds only a part of the front."""

    def __init__(self, search: Search) -> None:
        super().__init__(
            n_var=len(search.lower), n_obj=len(search.worst), xl=search.lower, xu=search.upper
        )
        self.search = search
        # Rises with the values seen, or undefined solutions would beat real ones past `worst`.
        self.penalty = search.worst
        self.genes: Floats = np.empty((0, len(search.lower)))
        self.objectives: Floats = np.empty((0, len(search.worst)))

    def _evaluate(self, x: Floats, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        values = self.search.evaluate(x)
        valid = np.asarray(np.isfinite(values).all(axis=1))
        self.penalty = np.vstack([self.penalty, values[valid]]).max(axis=0)
        out["F"] = np.where(valid[:, None], values, self.penalty)
        genes = np.vstack([self.genes, x[valid]])
        objectives = np.vstack([self.objectives, values[valid]])
        if len(objectives):
            # Rounded, so that noise in the last digits does not keep copies of one solution.
            keep = moocore.is_nondominated(objectives.round(10))
            self.genes, self.objectives = genes[keep], objectives[keep]

    def volume(self) -> float:
        return hypervolume(self.objectives, self.search.worst) if len(self.objectives) else 0.0
