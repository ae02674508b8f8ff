"""The one place where a pymoo algorithm is run."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import moocore
import numpy as np
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.core.algorithm import Algorithm
from pymoo.core.crossover import Crossover
from pymoo.core.duplicate import NoDuplicateElimination
from pymoo.core.mutation import Mutation
from pymoo.core.population import Population
from pymoo.core.problem import Problem

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError
from trustmo.core.seeds import seeded_global_state, stream
from trustmo.optimize.algorithms.registry import ALGORITHMS, AlgorithmLike, checked_algorithm
from trustmo.optimize.indicators import hypervolume
from trustmo.optimize.selection import diverse_subset
from trustmo.parallel.workers import Workers


@dataclass(frozen=True)
class Search:
    """A box of genes and the function that scores a whole population, all minimised.

    `seeds` join the first population. `worst` bounds the hypervolume, and takes the place of
    an undefined objective, since one NaN would collapse the front. `improve` may change each
    batch of children before it is scored. `operators` replace the algorithm's own, for genes
    that are not plain numbers in a box. A `relative` score depends on the other solutions, so
    parents are scored again with their children, and only the last population means anything.
    """

    evaluate: Callable[[Floats], Floats]
    lower: Floats
    upper: Floats
    seeds: Floats
    worst: Floats
    improve: Callable[[Floats, "Generation"], Floats] | None = None
    operators: tuple[Crossover, Mutation] | None = None
    relative: bool = False


@dataclass(frozen=True)
class Generation:
    """The population that a batch of children came from."""

    number: int
    genes: Floats
    objectives: Floats


@dataclass(frozen=True)
class Budget:
    """Stops early once `patience` generations have added less than `tolerance` of the volume.

    With no patience, the volume is not measured. Past twice `archive_size`, the archive is thinned.
    """

    generations: int = 60
    patience: int | None = 10
    tolerance: float = 1e-3
    population: int = 100
    archive_size: int = 5_000

    def stalled(self, volumes: list[float]) -> bool:
        if self.patience is None or len(volumes) <= self.patience:
            return False
        return volumes[-1] - volumes[-1 - self.patience] < self.tolerance * volumes[-1]


@dataclass(frozen=True)
class Archive:
    """Every non-dominated solution that was seen, and the hypervolume after each generation."""

    genes: Floats
    objectives: Floats
    hypervolumes: tuple[float, ...]
    last: Generation
    evaluations: int
    timed_out: bool


def evolve(
    search: Search,
    seed: int,
    budget: Budget,
    algorithm: AlgorithmLike = "nsga3",
    workers: Workers | None = None,
    stage: str = "Evolving",
) -> Archive:
    """`workers` shows the progress and holds the time limit. One generation always runs."""
    workers = workers or Workers()
    problem = _ArchivingProblem(search, budget.archive_size)
    runner = _unused_copy(algorithm, search, budget.population)
    _seed(runner, problem, seed)
    volumes: list[float] = []
    # NSGA-III switches off all warnings for the process, and some operators use NumPy's own seed.
    with seeded_global_state(seed % 2**32), np.errstate(divide="ignore", invalid="ignore"):
        runner.setup(problem, seed=seed, termination=("n_gen", budget.generations))
        for done in workers.ticking(stage, range(budget.generations), budget.generations):
            _next_generation(runner, problem, done)
            if budget.patience is not None:
                volumes.append(problem.volume())
            if budget.stalled(volumes) or workers.expired:
                break
    timed_out = done + 1 < budget.generations and not budget.stalled(volumes)
    last = Generation(done + 1, *runner.pop.get("X", "F"))
    genes, objectives = problem.genes, problem.objectives
    return Archive(genes, objectives, tuple(volumes), last, problem.count, timed_out)


def _unused_copy(algorithm: AlgorithmLike, search: Search, size: int) -> Algorithm:
    algorithm = checked_algorithm(algorithm)
    if isinstance(algorithm, str):
        algorithm = ALGORITHMS[algorithm](len(search.worst), size)
    runner = copy.deepcopy(algorithm)
    name, n_objectives = type(runner).__name__, len(search.worst)
    single_objective = ".soo." in type(runner).__module__
    if not hasattr(runner, "initialization") or runner.is_initialized or single_objective:
        raise InputError(
            f"algorithm must be multi-objective, evolve a population and be unused, but {name} is not."
        )
    if search.operators and not hasattr(getattr(runner, "mating", None), "crossover"):
        raise InputError(
            f"This search brings its own crossover and mutation, which {name} cannot take."
        )
    if (given := getattr(runner, "ref_dirs", None)) is not None and given.shape[1] != n_objectives:
        raise InputError(
            f"{name} has directions for {given.shape[1]} objectives, but this search has "
            f"{n_objectives}."
        )
    return runner


def _seed(runner: Algorithm, problem: "_ArchivingProblem", seed: int) -> None:
    """Gives the algorithm its first population, and the search's own operators if there are any."""
    search = problem.search
    shape = (max(runner.pop_size - len(search.seeds), 0), len(search.lower))
    rng = stream(seed, "first population")
    if not search.operators:
        drawn: Floats = rng.uniform(search.lower, search.upper, shape)
    else:
        runner.mating.crossover, runner.mating.mutation = search.operators
        for part in (runner, runner.mating, runner.initialization):
            part.eliminate_duplicates = NoDuplicateElimination()
        drawn = search.seeds[rng.integers(len(search.seeds), size=shape[0])]
    first = np.vstack([search.seeds, drawn])
    if isinstance(runner, MOEAD) and len(first) > runner.pop_size:
        # It holds exactly one member for each direction. The other seeds still join the archive.
        first = first[diverse_subset(problem.evaluate(first), runner.pop_size)]
    runner.initialization.sampling = first


def _next_generation(runner: Algorithm, problem: "_ArchivingProblem", number: int) -> None:
    """Some algorithms ask for one child at a time, so a generation can take many rounds."""
    while (runner.n_iter or 1) < number + 2:
        asked = runner.infill()
        if asked is not None:
            children = asked if isinstance(asked, Population) else Population.create(asked)
            if number and problem.search.improve is not None:
                parents = Generation(number, *runner.pop.get("X", "F"))
                children.set("X", problem.search.improve(children.get("X"), parents))
            runner.evaluator.eval(problem, children, algorithm=runner)
            if number and problem.search.relative:
                everyone = Population.merge(runner.pop, children)
                everyone.set("F", problem.evaluate(everyone.get("X")))
        runner.advance(infills=asked)


class _ArchivingProblem(Problem):
    """Keeps its own archive, because pymoo's result holds only a part of the front."""

    def __init__(self, search: Search, archive_size: int) -> None:
        super().__init__(
            n_var=len(search.lower), n_obj=len(search.worst), xl=search.lower, xu=search.upper
        )
        self.search, self.archive_size, self.count = search, archive_size, 0
        # Rises with the values seen, or undefined solutions would beat real ones past `worst`.
        self.penalty = search.worst
        self.genes: Floats = np.empty((0, len(search.lower)))
        self.objectives: Floats = np.empty((0, len(search.worst)))

    def _evaluate(self, x: Floats, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        values = self.search.evaluate(x)
        self.count += len(x)
        valid = np.asarray(np.isfinite(values).all(axis=1))
        self.penalty = np.vstack([self.penalty, values[valid]]).max(axis=0)
        out["F"] = np.where(valid[:, None], values, self.penalty)
        genes = np.vstack([self.genes, x[valid]])
        objectives = np.vstack([self.objectives, values[valid]])
        if len(objectives):
            # Rounded, so that noise in the last digits does not keep copies of one solution.
            keep = np.flatnonzero(moocore.is_nondominated(objectives.round(10)))
            if len(keep) > 2 * self.archive_size:
                keep = keep[diverse_subset(objectives[keep], self.archive_size)]
            self.genes, self.objectives = genes[keep], objectives[keep]

    def volume(self) -> float:
        return hypervolume(self.objectives, self.search.worst) if len(self.objectives) else 0.0
