import random
import warnings
from dataclasses import replace

import numpy as np
import pytest
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.algorithms.moo.rvea import RVEA
from pymoo.algorithms.soo.nonconvex.ga import GA

import trustmo as tm
from trustmo.optimize.algorithms.registry import ALGORITHMS
from trustmo.optimize.directions import directions
from trustmo.optimize.indicators import dominates
from trustmo.optimize.runner import Budget, Search, evolve
from trustmo.parallel.workers import Workers

SHORT = Budget(generations=5)


def dtlz2(genes):
    """Three objectives whose front is an eighth of the unit sphere."""
    radius = 1 + ((genes[:, 2:] - 0.5) ** 2).sum(axis=1)
    up, around = genes[:, :2].T * np.pi / 2
    directions = [np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]
    return radius[:, None] * np.column_stack(directions)


SPHERE = Search(dtlz2, np.zeros(6), np.ones(6), np.empty((0, 6)), np.full(3, 1.1))


def test_converges_on_a_known_front():
    archive = evolve(SPHERE, 0, Budget(generations=40))
    front = archive.objectives
    best_volume = 1.1**3 - np.pi / 6
    assert 0.95 * best_volume < archive.hypervolumes[-1] < best_volume
    assert np.median(np.linalg.norm(front, axis=1)) < 1.01
    assert np.diff(archive.hypervolumes).min() > -1e-9
    assert not dominates(front[:, None], front).any()
    np.testing.assert_allclose(dtlz2(archive.genes), front)


def test_a_seed_repeats_even_with_a_reused_algorithm():
    algorithm = ALGORITHMS["nsga3"](3, 100)
    first, again, other = (evolve(SPHERE, seed, SHORT, algorithm) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first.genes, again.genes)
    assert first.hypervolumes == again.hypervolumes != other.hypervolumes


def test_global_state_is_untouched():
    def state():
        _, keys, position, *_ = np.random.get_state()
        return keys.tolist(), position, random.getstate(), list(warnings.filters), np.geterr()

    before = state()
    evolve(SPHERE, 0, SHORT)
    assert state() == before


@pytest.mark.parametrize("worst", [1.1, 0.1])
def test_undefined_objectives_neither_enter_nor_attract_the_front(worst):
    shares = []

    def partly_undefined(genes):
        undefined = genes[:, 2] > 0.7
        shares.append(undefined.mean())
        return np.where(undefined[:, None] & [True, False, False], np.nan, dtlz2(genes))

    search = replace(SPHERE, evaluate=partly_undefined, worst=np.full(3, worst))
    archive = evolve(search, 0, Budget(generations=8))
    assert len(archive.genes) > 50
    assert archive.genes[:, 2].max() <= 0.7
    assert shares[-1] < 0.2


def test_nothing_defined_gives_an_empty_archive():
    archive = evolve(replace(SPHERE, evaluate=lambda genes: dtlz2(genes) * np.nan), 0, SHORT)
    assert archive.objectives.shape == (0, 3)
    assert set(archive.hypervolumes) == {0}


def test_a_seed_solution_is_kept_and_a_stalled_search_stops():
    needle = np.full((1, 6), 0.123)

    def flat(genes):
        return np.ones((len(genes), 3)) * (genes != needle).any(axis=1, keepdims=True)

    archive = evolve(replace(SPHERE, evaluate=flat, seeds=needle), 0, Budget(patience=3))
    np.testing.assert_array_equal(archive.genes, needle)
    assert len(archive.hypervolumes) == 4


def test_a_fixed_gene_stays_fixed():
    lower, upper = np.array([0, 0, 0.5, 0, 0, 0]), np.array([1, 1, 0.5, 1, 1, 1])
    archive = evolve(replace(SPHERE, lower=lower, upper=upper), 0, SHORT)
    assert set(archive.genes[:, 2]) == {0.5}


@pytest.mark.parametrize(("objectives", "population"), [(2, 100), (3, 91), (5, 85), (9, 90)])
def test_population_size(objectives, population):
    assert ALGORITHMS["nsga3"](objectives, 100).pop_size == population


@pytest.mark.parametrize(
    "algorithm", [*ALGORITHMS, "NSGA-III", "θ-DEA", MOEAD(np.eye(3) + 0.1), RVEA(directions(3, 21))]
)
def test_any_algorithm_runs_by_name_or_as_an_object(algorithm):
    seeded = replace(SPHERE, seeds=np.random.default_rng(0).random((2, 6)))
    first, again = (evolve(seeded, 0, Budget(6, population=21), algorithm) for _ in range(2))
    assert first.hypervolumes == again.hypervolumes and len(first.hypervolumes) == 6
    assert first.hypervolumes[-1] > first.hypervolumes[0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_more_seeds_than_members_and_improved_children(algorithm):
    def onto_the_front(genes, parents):
        return np.where(np.arange(6) < 2, genes, 0.5)

    search = replace(SPHERE, seeds=np.random.default_rng(0).random((30, 6)), improve=onto_the_front)
    archive = evolve(search, 0, Budget(4, None, population=10, archive_size=5), algorithm)
    assert np.linalg.norm(archive.objectives, axis=1).min() == pytest.approx(1)
    assert len(archive.genes) <= 10


def test_a_time_limit_keeps_the_first_generation():
    archive = evolve(SPHERE, 0, Budget(1000), workers=Workers(deadline=0))
    assert archive.timed_out and archive.last.number == 1 and len(archive.genes)
    assert not evolve(SPHERE, 0, SHORT).timed_out


@pytest.mark.parametrize(
    ("algorithm", "message"),
    [
        ("ngsa3", "Did you mean 'nsga3'"),
        (MOEAD, "an instance"),
        (GA(), "multi-objective"),
        (MOEAD(np.eye(2)), "for 2 objectives"),
    ],
)
def test_a_bad_algorithm_is_named(algorithm, message):
    with pytest.raises(tm.TrustmoError, match=message):
        evolve(SPHERE, 0, SHORT, algorithm)
