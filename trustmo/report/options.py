"""What the user adds to a report: a template, their own words and a logo."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trustmo.core.errors import InputError, InputTypeError
from trustmo.core.text import folded
from trustmo.core.validation import check_choice
from trustmo.io.atomic import FilePath
from trustmo.io.documents import checked_file, read_text

TEMPLATES = ("full", "eu-ai-act", "nyc-ll144", "fair-lending", "model-card")
TEXTS = {
    "purpose": "Purpose",
    "owner": "Owner",
    "limits": "Known limits",
    "sign_off": "Sign-off",
    "data_source": "Source of the data",
    "training_data": "Training data",
    "rationale": "Why these metrics",
    "role": "Role in the decision",
    "changes": "Changes",
    "monitoring": "Monitoring",
    "ethics": "Ethical considerations",
    "distribution_date": "Distribution date",
    "omit_small_categories": "Why categories under 2% are left out",
}
_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".svg": "svg+xml", ".webp": "webp"}
_MOST_LOGO_BYTES = 1_000_000


@dataclass(frozen=True)
class ReportOptions:
    """`source` is the text of a user's own template, and `logo` a data URI."""

    template: str = "full"
    source: str | None = None
    text: Mapping[str, str] = field(default_factory=dict)
    logo: str = ""

    @classmethod
    def of(cls, template: FilePath, text: Any, logo: FilePath | None) -> "ReportOptions":
        own = not isinstance(template, str) or bool(Path(template).suffix)
        name = str(template) if own else folded(str(template)).replace("_", "-")
        if not own:
            check_choice("template", name, TEMPLATES)
        words = checked_text(text, any_key=own)
        source = read_text(template) if own else None
        return cls(name, source, words, _embedded(logo) if logo else "")


def checked_text(text: Any, any_key: bool) -> dict[str, str]:
    """The user's words under their usual keys, less the blank ones."""
    if not isinstance(text, Mapping | None):
        raise InputTypeError(f"text must be a dict, such as {{'owner': …}}, but got {text!r:.60}.")
    given = {folded(str(key)).replace("-", "_"): value for key, value in (text or {}).items()}
    if flags := [key for key, value in given.items() if isinstance(value, bool)]:
        raise InputTypeError(f"text must hold words, but {flags[0]!r} is {given[flags[0]]}.")
    for key in () if any_key else given:
        check_choice("key in text", key, TEXTS)
    return {
        key: str(value) for key, value in given.items() if value is not None and str(value).strip()
    }


def _embedded(logo: FilePath) -> str:
    """As an image, in which an SVG's scripts and links do nothing."""
    file = checked_file(logo, _MOST_LOGO_BYTES)
    if file.suffix.lower() not in _IMAGES:
        raise InputError(f"The logo must be a PNG, JPEG, SVG or WebP file, but got {file.name}.")
    content = base64.b64encode(file.read_bytes()).decode()
    return f"data:image/{_IMAGES[file.suffix.lower()]};base64,{content}"
