"""Whose fault an exception is: an explainer's, which is recorded, or ours, which is raised."""

import numpy as np
import pandas as pd
import pytest
from pymoo.algorithms.moo.nsga2 import NSGA2

import trustmo as tm

X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=list("abc"))


def model(rows):
    return 3 * rows.a + rows.b


def compared(*explainers, model=model, **options):
    options = {"n_rows": 2, "diversity_rows": 1, "diversity_runs": 2} | options
    return tm.compare_explainers(model, X, explainers=list(explainers), **options).explanations


def broken(*args, **kwargs):
    raise ZeroDivisionError("broken")


def failing_from(call):
    calls = []

    def explain(predict, rows, background):
        calls.append(predict(rows))
        return broken() if len(calls) >= call else rows

    return explain


@pytest.mark.parametrize("call", [1, 2, 4], ids=["when tried out", "on a row", "in a rerun"])
def test_what_a_users_function_raises_is_recorded(call):
    errors = compared("shap", {"mine": failing_from(call)}).errors
    assert list(errors) == ["mine"] and "failed: ZeroDivisionError: broken" in errors["mine"]


@pytest.mark.parametrize(
    "explain",
    [
        lambda predict, rows, background: predict(np.ones((2, 7))),
        lambda predict, rows, background: predict(rows.head(0)),
        lambda predict, rows, background: predict(rows[["a"]]),
        lambda predict, rows, background: "text",
    ],
)
def test_a_misuse_of_predict_or_an_unusable_result_is_recorded(explain):
    assert list(compared("shap", {"mine": explain}).errors) == ["mine"]


def test_what_the_model_raises_is_recorded():
    def fussy(rows):
        return broken() if (rows.a > 100).any() else model(rows)

    found = compared("shap", {"far": lambda predict, rows, _: predict(rows + 200)}, model=fussy)
    assert found.errors["far"].startswith("The model failed on the data")


def test_what_a_library_raises_is_recorded(monkeypatch):
    monkeypatch.setattr("shap.KernelExplainer.shap_values", broken)
    assert compared("shap").errors == {"shap": "ZeroDivisionError: broken"}


def test_what_a_users_algorithm_raises_is_recorded():
    class Broken(NSGA2):
        _infill = broken

    assert compared("mofae", algorithm=Broken()).errors == {"mofae": "ZeroDivisionError: broken"}


@pytest.mark.parametrize(
    ("explainer", "function"),
    [
        ("mofae", "trustmo.explain.mofae.searches.default_recipe"),
        ("gradient", "trustmo.explain.methods.noise.row_hashes"),
        ("lime", "trustmo.explain.methods.tabular_lime._states"),
        # This is called back, from inside the user's function.
        (failing_from(100), "trustmo.explain.custom.as_table"),
    ],
)
def test_a_bug_in_our_own_code_is_raised(explainer, function, monkeypatch):
    monkeypatch.setattr(function, broken)
    with pytest.raises(ZeroDivisionError):
        compared(explainer)
