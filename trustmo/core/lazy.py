"""`lazy_loader`, without the warning filters that some dependencies add when they are imported."""

import warnings
from collections.abc import Callable

import lazy_loader


def attach_stub(
    package: str, file: str
) -> tuple[Callable[[str], object], Callable[[], list[str]], list[str]]:
    """A package's `__getattr__`, `__dir__` and `__all__`, for the names in its `__init__.pyi`."""
    load, list_names, names = lazy_loader.attach_stub(package, file)

    def load_quietly(name: str) -> object:
        with warnings.catch_warnings():
            return load(name)

    return load_quietly, list_names, names
