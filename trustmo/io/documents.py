"""Reads JSON and TOML files into checked records."""

import json
import tomllib
from pathlib import Path
from typing import TypeVar, get_args

from pydantic import BaseModel, ValidationError

from trustmo.core.errors import InputError, LimitError, TrustmoError, file_errors
from trustmo.core.validation import unknown_name
from trustmo.io.atomic import FilePath

M = TypeVar("M", bound=BaseModel)

MAX_DOCUMENT_BYTES = 500_000_000


def checked_file(path: FilePath, most_bytes: float, advice: str = "") -> Path:
    file = Path(path).expanduser()
    with file_errors("read", file):
        size = file.stat().st_size
        file.open("rb").close()
    if size > most_bytes:
        raise LimitError(
            f"{file} has {size / 1e6:,.0f} MB, and the limit is {most_bytes / 1e6:,.0f} MB.{advice}"
        )
    return file


def read_json(path: FilePath, kind: type[M], what: str) -> M:
    """For trustmo's own files, which `kind` gives a `format` and a `version`."""
    try:
        content = json.loads(
            checked_file(path, MAX_DOCUMENT_BYTES).read_bytes(), parse_constant=_refuse
        )
    except TrustmoError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not {what}: {error}.") from error
    name, newest = (kind.model_fields[field].default for field in ("format", "version"))
    if not isinstance(content, dict) or content.get("format") != name or "version" not in content:
        raise InputError(f"{path} is not {what}: it lacks the format {name!r} and its version.")
    if isinstance(content["version"], int) and content["version"] > newest:
        raise InputError(
            f"{path} has format version {content['version']}, and this trustmo reads up to "
            f"{newest}. Upgrade trustmo to open it."
        )
    return validated(content, kind, f"{path} is damaged")


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def read_text(path: FilePath) -> str:
    try:
        return checked_file(path, 1_000_000).read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text: {error}.") from error


def read_toml(path: FilePath, kind: type[M]) -> M:
    try:
        content = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    return validated(content, kind, str(path))


def validated(content: object, kind: type[M], source: str) -> M:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, and is the more useful to hear of.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        location = first["loc"]
        if first["type"] == "extra_forbidden":
            key, location = location[-1], location[:-1]
            problem = str(unknown_name("key", key, _keys(kind, location)))
        else:
            problem = first["msg"].removeprefix("Value error, ").rstrip(".") + "."
        where = " ".join(str(part + 1) if isinstance(part, int) else part for part in location)
        raise InputError(f"{source}: {where + ': ' if where else ''}{problem}") from error


def _keys(kind: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    """The keys that are allowed at a location in a record."""
    for part in location:
        for name, field in kind.model_fields.items():
            if part in (name, field.alias):
                kind = _record_in(field.annotation) or kind
    return [field.alias or name for name, field in kind.model_fields.items()]


def _record_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_record_in, get_args(annotation))), None)
