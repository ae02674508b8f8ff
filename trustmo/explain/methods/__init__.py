"""The explanation methods. To add one, add a module here that defines `METHOD`.

Listing the methods imports every module, so each imports its library only where it uses it.
"""

import pkgutil
from importlib import import_module

from trustmo.explain.methods.base import Method

_declared: list[Method] = [
    import_module(f"{__name__}.{module.name}").METHOD
    for module in pkgutil.iter_modules(__path__)
    if module.name != "base"
]
METHODS = {method.name: method for method in sorted(_declared, key=lambda method: method.order)}

# What a solution can be in MOFAE's search for one row.
ENCODINGS = ("recipe", "vector")


def method_title(method: str) -> str:
    """A user's own explainer goes by the name that it was given."""
    return METHODS[method].title if method in METHODS else method
