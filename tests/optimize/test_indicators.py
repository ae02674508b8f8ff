from itertools import combinations

import numpy as np
import pytest

from trustmo import InputError
from trustmo.optimize import hypervolume, maximum_spread, pure_diversity
from trustmo.optimize.indicators import dominates


def union_of_boxes(points):
    """The volume up to (1, …, 1), by inclusion and exclusion."""
    return sum(
        (-1) ** (size + 1) * np.prod(np.maximum(1 - np.max(subset, axis=0), 0))
        for size in range(1, len(points) + 1)
        for subset in combinations(points, size)
    )


def test_hypervolume_worked_example():
    assert hypervolume([[0.25, 0.75], [0.5, 0.5], [0.75, 0.25]], [1, 1]) == 0.375


@pytest.mark.parametrize(("objectives", "error"), [(2, 1e-12), (3, 1e-12), (7, 1e-12), (8, 5e-3)])
def test_hypervolume_is_the_union_of_boxes(objectives, error):
    points = np.random.default_rng(0).uniform(0, 0.7, (7, objectives))
    points[0, 0] = 1.5
    corner = np.ones(objectives)
    assert hypervolume(points, corner) == pytest.approx(union_of_boxes(points), rel=error)
    assert hypervolume(points, corner) == hypervolume(points, corner)
    assert hypervolume(points + 1, corner) == 0


def test_maximum_spread_worked_examples():
    assert maximum_spread([[0, 1], [1, 0]]) == pytest.approx(2**0.5)
    assert maximum_spread([[3, 4]]) == 0


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([[1, 2]], 0),
        ([[1, 2]] * 4, 0),
        ([[0, 0, 0], [1, 1, 1]], 59_049),
        ([[0, 1], [0.25, 0.75], [1, 0]], 1_024),
        (np.array([[i, j, 13 - i - j] for i in range(14) for j in range(14 - i)]) / 13, 8_192),
    ],
)
def test_pure_diversity_worked_examples(points, expected):
    assert pure_diversity(points) == pytest.approx(expected)


@pytest.mark.parametrize("indicator", [maximum_spread, pure_diversity])
@pytest.mark.parametrize("points", [[], [1, 2], [[0, np.nan]], [["a", "b"]], [[1, 2], [3]]])
def test_bad_points(indicator, points):
    with pytest.raises(InputError, match="points"):
        indicator(points)


def test_reference_of_another_length():
    with pytest.raises(InputError, match="reference must hold 2 numbers"):
        hypervolume([[0, 0]], [1, 1, 1])


def test_dominance_needs_a_real_gain():
    others = np.array([[1, 1], [1, 2], [0, 2], [1, 1.001]])
    assert dominates(np.ones(2), others).tolist() == [False, True, False, True]
    assert dominates(np.ones(2), others, tolerance=0.01).tolist() == [False, True, False, False]
