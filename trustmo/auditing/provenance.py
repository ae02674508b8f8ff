"""Records what was audited and with which versions."""

import platform
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from trustmo.core.errors import InputTypeError
from trustmo.core.hashing import data_hash
from trustmo.core.model import Model
from trustmo.core.version import __version__
from trustmo.results.audit import Provenance

_ALWAYS = ("numpy", "pandas", "scipy", "scikit-learn")
_FOR_EXPLANATIONS = ("shap", "lime", "pymoo")


def provenance(
    title: str,
    data_note: str,
    audited: Iterable[Any],
    n_rows: int,
    model: Model | None = None,
    seed: int | None = None,
    explained: bool = False,
) -> Provenance:
    for name, text in (("title", title), ("data_note", data_note)):
        if not isinstance(text, str):
            raise InputTypeError(f"{name} must be text, but got {text!r:.60}.")
    packages = _ALWAYS + _FOR_EXPLANATIONS * explained
    return Provenance(
        title=title,
        created=datetime.now(UTC).date().isoformat(),
        model=model.name if model else None,
        n_rows=n_rows,
        n_features=len(model.columns) if model else None,
        data_hash=data_hash(audited),
        data_note=data_note,
        seed=seed,
        versions={"trustmo": __version__, "Python": platform.python_version()}
        | {name: version(name) for name in packages},
    )
