"""Each method is declared in its own module."""

import subprocess
import sys

from trustmo.explain.methods import METHODS


def test_listing_the_methods_loads_none_of_their_libraries():
    script = """
import sys
import trustmo.explain.methods
assert not {"shap", "lime", "pymoo", "sklearn", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_order_is_settled_and_ends_with_the_floor():
    assert len({method.order for method in METHODS.values()}) == len(METHODS)
    assert list(METHODS)[-1] == "random"
