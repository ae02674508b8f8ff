"""Evolves explainers of any encoding on the search's probes, and scores them on held-out ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import moocore
import numpy as np
import pandas as pd

from trustmo.core.arrays import Floats, Ints, defined_mean
from trustmo.core.errors import InputError
from trustmo.explain.least_squares import in_output_units
from trustmo.explain.neighbourhoods import HELD_OUT, SEARCHED
from trustmo.explain.quality import MINIMISED, Probes
from trustmo.measures.qualities import OBJECTIVES
from trustmo.optimize.runner import Budget, Search, evolve
from trustmo.optimize.selection import diverse_subset
from trustmo.parallel.workers import Workers

# Solutions are scored in batches of this many numbers, which bounds memory.
_NUMBERS_AT_ONCE = 200_000
_MOST_SEEDS = 90


class Encoding(Protocol):
    """What genes mean. `fitted[row, neighbour, feature]` are the least-squares attributions."""

    @property
    def fitted(self) -> Floats: ...

    @property
    def bounds(self) -> tuple[Floats, Floats]: ...

    def seeds(self) -> Floats:
        """Promising genes. The first leaves the least-squares attribution as it is."""

    def attributions(self, genes: Floats, indices: Ints) -> Floats:
        """`[solution, row, neighbour, feature]`, at any scale."""


@dataclass(frozen=True)
class Solutions:
    """Objectives as the search saw them, and held-out. Faithfulness is negated in both."""

    genes: Floats
    searched: Floats
    held_out: Floats
    hypervolumes: tuple[float, ...]


@dataclass(frozen=True)
class Engine:
    """`extra` holds the user's own objectives, each from attributions to a cost for each row.

    `encoding` is that of the search for one row's front.
    """

    features: tuple[Any, ...]
    extra: Mapping[str, Callable[[pd.DataFrame], Any]] = field(default_factory=dict)
    algorithm: Any = "nsga3"
    encoding: str = "recipe"

    @property
    def names(self) -> list[str]:
        return [*OBJECTIVES, *self.extra]

    def run(
        self,
        encoding: Encoding,
        probes: Probes,
        seed: int,
        budget: Budget,
        workers: Workers | None = None,
    ) -> tuple[Floats, Floats, tuple[float, ...]]:
        """The front's genes and objectives, the most faithful first, and the search's progress.

        Where the model is flat there is nothing to search, and the one solution is undefined.
        """
        start = encoding.seeds()[:1]
        objectives = self.score(encoding, start, probes, SEARCHED)
        if np.isfinite(objectives[0, 0]):
            search = self.search(encoding, probes)
            archive = evolve(search, seed, budget, self.algorithm, workers, "Evolving explanations")
            if len(archive.genes):
                order = np.lexsort(archive.objectives.T[::-1])
                # As a share of the box, so that rows can be set side by side.
                box = float(np.prod(search.worst[1:3]))
                volumes = tuple(volume / box for volume in archive.hypervolumes)
                return archive.genes[order], archive.objectives[order], volumes
        return start, objectives, ()

    def solutions(
        self,
        encoding: Encoding,
        genes: Floats,
        search: Probes,
        held_out: Probes | None,
        volumes: tuple[float, ...] = (),
    ) -> Solutions:
        """Scores what has been chosen. Nothing before this may use the held-out probes."""
        searched = self.score(encoding, genes, search, SEARCHED)
        if held_out is None:
            return Solutions(genes, searched, np.full_like(searched, np.nan), volumes)
        return Solutions(genes, searched, self.score(encoding, genes, held_out, HELD_OUT), volumes)

    def search(self, encoding: Encoding, probes: Probes) -> Search:
        no_neighbours = not np.isfinite(probes.distances).any()

        def evaluate(genes: Floats) -> Floats:
            scores = self.score(encoding, genes, probes, SEARCHED)
            if no_neighbours:
                scores[:, 1] = 0
            # However short and steady, one that is no more faithful than noise explains nothing.
            scores[scores[:, 0] >= 0] = np.nan
            return scores

        seeds = encoding.seeds()
        start = evaluate(seeds)
        own = np.nan_to_num(start[0])
        low, high = (np.nan_to_num(end.reduce(start[:, 3:])) for end in (np.fmin, np.fmax))
        worst = [0, 2 * own[1] or 1, np.log(len(self.features)) or 1]
        beyond = high + np.where(high > low, high - low, 1)
        if len(seeds) > _MOST_SEEDS:
            # pymoo handles each member on its own, which costs more than scoring it.
            points = np.where(np.isfinite(start), start, [*worst, *beyond])
            best = np.flatnonzero(moocore.is_nondominated(points))
            seeds = seeds[np.union1d(0, best[diverse_subset(points[best], _MOST_SEEDS)])]
        return Search(evaluate, *encoding.bounds, seeds, np.array([*worst, *beyond]))

    def score(self, encoding: Encoding, genes: Floats, probes: Probes, indices: Ints) -> Floats:
        """Each solution's objectives, minimised and averaged over the rows."""
        step = max(1, _NUMBERS_AT_ONCE // encoding.fitted[:, indices].size)
        scores = []
        for start in range(0, len(genes), step):
            values = encoding.attributions(genes[start : start + step], indices)
            found = probes.score(values) * MINIMISED
            # Saying nothing about a hard row must not take that row out of the mean.
            silent = np.isnan(found[..., 2]) & encoding.fitted[:, 0].any(axis=-1)
            found = np.concatenate([found, self._extra(values[:, :, 0], encoding)], axis=-1)
            scores.append(defined_mean(found, axis=1))
            scores[-1][np.any(silent, axis=1)] = np.nan
        return np.vstack(scores)

    def _extra(self, own: Floats, encoding: Encoding) -> Floats:
        costs = np.empty((*own.shape[:2], len(self.extra)))
        if not self.extra:
            return costs
        values = in_output_units(own, encoding.fitted[:, 0]).reshape(-1, own.shape[-1])
        for k, (name, function) in enumerate(self.extra.items()):
            try:
                cost = np.asarray(function(pd.DataFrame(values, columns=self.features)), float)
                costs[..., k] = cost.reshape(own.shape[:2])
            except Exception as error:
                raise InputError(
                    f"The objective {name!r} failed: {type(error).__name__}: {error}. It is given "
                    "a DataFrame of attributions, and must return one cost for each of its rows."
                ) from error
        if not np.isfinite(costs[own.any(axis=-1)]).all():
            raise InputError(f"One of the objectives {list(self.extra)} returned NaN or infinity.")
        return costs
