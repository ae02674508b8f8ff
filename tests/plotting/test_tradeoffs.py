import numpy as np
import pandas as pd
import pytest

import trustmo as tm
from trustmo.optimize import ParetoFront
from trustmo.plotting import front_scatter, parallel_coordinates

TABLE = pd.DataFrame({"kind": list("abc"), "cost": [0, 0.2, 1], "risk": [1, 0.3, 0], "x": np.nan})


def test_mofaes_front_is_drawn():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)))
    front = tm.MOFAE(lambda rows: rows @ [3, -2, 1], X).front(X.iloc[0])
    knee = front.select().name
    dots, marked = front_scatter(front, y="complexity", highlight=[knee]).axes[0].lines
    points = front.objectives[["faithfulness", "complexity"]]
    np.testing.assert_array_equal(dots.get_xydata(), points)
    np.testing.assert_array_equal(marked.get_xydata(), points.loc[[knee]])
    labels = parallel_coordinates(front).axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == list(front.objectives)


@pytest.mark.parametrize("front", [TABLE, ParetoFront(TABLE[["cost", "risk"]])])
def test_columns_with_no_numbers_are_passed_over(front):
    (dots, _) = front_scatter(front).axes[0].lines
    np.testing.assert_array_equal(dots.get_xydata(), TABLE[["cost", "risk"]])


def test_no_solution_is_silently_left_out():
    with pytest.raises(tm.InputError, match="NaN"):
        front_scatter(TABLE.assign(risk=[1, np.nan, 0]))
    with pytest.raises(tm.InputError, match="has values for 1"):
        parallel_coordinates(TABLE.drop(columns="risk"))
