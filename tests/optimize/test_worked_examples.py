import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trustmo as tm
from trustmo.optimize import ParetoFront, knee_points, ncie_matrix, physical_programming
from trustmo.optimize.algorithms.epsilon import epsilon_losses, epsilon_survivors
from trustmo.optimize.algorithms.geometry import along_and_across, tchebycheff
from trustmo.optimize.algorithms.spmode import spherical_angles
from trustmo.optimize.algorithms.sra import shifted_distances
from trustmo.optimize.algorithms.theta_dea import theta_scores
from trustmo.optimize.preferences import SCALED_RANGES
from trustmo.optimize.reduction import essential_objectives, select_objectives
from trustmo.optimize.selection import bulges, farthest_first
from trustmo.plotting import front_scatter, parallel_coordinates

P = np.array([[0, 1], [0.5, 0.5], [1, 0], [0.6, 0.6]])
DTLZ5 = np.array(
    [
        [1, 0.4959, 0.4244, 0.5348, -0.3552],
        [0.4959, 1, 0.3972, 0.4686, -0.3381],
        [0.4244, 0.3972, 1, 0.4765, -0.4352],
        [0.5348, 0.4686, 0.4765, 1, -0.4488],
        [-0.3552, -0.3381, -0.4352, -0.4488, 1],
    ]
)


def test_ibea():
    fitness = -epsilon_losses(P, adaptive=False).sum(axis=0)
    assert fitness == pytest.approx([-5.15e-5, -0.1354, -5.15e-5, -7.3897], rel=2e-3)
    assert epsilon_survivors(P, 3).tolist() == [0, 1, 2]


def test_sra():
    assert shifted_distances(P) == pytest.approx([0.5, 0.1414, 0.5, 0], abs=1e-4)


def test_two_arch2():
    points = np.array([[0, 1], [1, 0], [0.1, 0.9], [0.5, 0.5], [0.7, 0.3]])
    assert farthest_first(points, [0, 1], 3).tolist() == [0, 1, 3]


def test_theta_dea_and_moead_du():
    point, weight = np.array([[0.6, 0.8]]), np.array([[1.0, 1.0]])
    assert np.ravel(along_and_across(point, weight)) == pytest.approx([0.9899, 0.1414], abs=1e-4)
    assert theta_scores(point, weight, 5)[1] == pytest.approx(1.6971, abs=1e-4)
    assert tchebycheff(point, weight / 2) == pytest.approx(1.6)


def test_spmode():
    assert np.degrees(spherical_angles(P[:3])).ravel() == pytest.approx(
        [63.43, 45, 26.57], abs=0.01
    )


@pytest.mark.parametrize("threshold", [None, 0.3])
def test_ncie_keeps_f5_and_f4(threshold):
    assert select_objectives(DTLZ5, threshold) == [4, 3]


def test_ncie_drops_a_constant_and_keeps_objectives_that_all_conflict():
    simplex = np.random.default_rng(0).dirichlet(np.ones(4), 400)
    sphere = np.abs(np.random.default_rng(0).normal(size=(100, 10)))
    assert len(essential_objectives(sphere / np.linalg.norm(sphere, axis=1, keepdims=True))) == 10
    assert sorted(essential_objectives(np.column_stack([simplex, np.ones(400)]))) == [0, 1, 2, 3]


@settings(max_examples=30, derandomize=True)
@given(st.permutations(range(25)))
def test_ncie_sees_any_monotone_relation(order):
    x = np.array(order, dtype=float)
    assert ncie_matrix(np.column_stack([x, np.exp(x), -(x**3)]))[0] == pytest.approx([1, 1, -1])


def test_physical_programming():
    points = [[0.05, 0.3, 0.15], [0.4, 0.4, 0.4], [0, 0, 0.41], [-1, 0, 2]]
    assert physical_programming(points, SCALED_RANGES) == pytest.approx([3.25, 8.1, 11.105, 181.7])
    with pytest.raises(tm.InputError, match="out of order"):
        physical_programming(points, SCALED_RANGES[::-1])


def test_preferences_for_a_maximised_objective_run_downwards():
    table = pd.DataFrame({"accuracy": [0.9, 0.85, 0.7], "gap": [0.3, 0.08, 0.0]})
    ranges = {"accuracy": [1, 0.9, 0.8, 0.75, 0.6, 0.5], "gap": [0, 0.05, 0.1, 0.2, 0.3, 1]}
    assert ParetoFront(table, ("accuracy",)).choose(ranges) == 1


def test_knees():
    points = np.array([[0, 1], [0.2, 0.3], [0.6, 0.2], [1, 0]])
    assert bulges(points)[1] == pytest.approx(0.3536, abs=1e-4)
    assert knee_points(points, radius=0.45).tolist() == [1, 0, 3]


def test_the_plots_draw_the_points_under_their_own_names():
    table = pd.DataFrame(P * [10, 1], index=list("wxyz"), columns=["$x^$", "risk"])
    scatter = front_scatter(table, "risk", "$x^$", highlight=["x"])
    assert scatter.axes[0].lines[1].get_xydata().tolist() == [[0.5, 5]]
    lines = parallel_coordinates(table, highlight=["z"])
    assert lines.axes[0].collections[1].get_segments()[0].tolist() == [[0.6, 0], [0.6, 1]]
    for figure in (scatter, lines):
        figure.draw_without_rendering()
