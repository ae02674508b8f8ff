from itertools import permutations

import numpy as np
import pandas as pd

from trustmo.optimize import ParetoFront
from trustmo.optimize.selection import best_on, diverse_subset, knee

FRONT = np.array([[0, 1], [0.2, 0.3], [0.6, 0.2], [1, 0]])


def test_knee_worked_example_in_any_units():
    assert knee(FRONT) == 1
    assert knee(FRONT * [1000, 0.01] - 5) == 1


def test_knee_of_degenerate_fronts():
    assert knee(FRONT[:1]) == 0
    assert knee(np.column_stack([FRONT, np.ones(4)])) == 1


def test_knee_ignores_the_order_of_tied_extremes():
    front = np.array([[1, 0, 0.6], [1, 0.6, 0], [0, 1, 0.3], [0.1, 0.2, 1], [0.4, 0.4, 0.45]])
    orders = map(list, permutations(range(len(front))))
    assert len({order[knee(front[order])] for order in orders}) == 1


def test_best_on_breaks_ties_by_the_other_objectives():
    assert best_on(np.array([[0, 3, 3], [0, 1, 4], [1, 0, 0]]), 0) == 1


def test_diverse_subset_keeps_the_extremes_and_then_the_farthest():
    points = np.array([[0, 1], [0.1, 0.9], [0.5, 0.5], [0.7, 0.3], [1, 0]])
    assert diverse_subset(points, 3).tolist() == [0, 4, 2]
    assert sorted(diverse_subset(np.ones((3, 2)), 5)) == [0, 1, 2]


def test_a_front_shuns_undefined_values():
    table = pd.DataFrame({"accuracy": [0.9, 0.85, 0.7], "gap": [np.nan, 0.2, 0.1]})
    front = ParetoFront(table, "accuracy")
    assert (front.choose("accuracy"), front.choose({"accuracy": 2, "gap": 1})) == (0, 1)
