"""Makes the commands' flags from the keys of a config file."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
from click.core import ParameterSource
from pydantic.fields import FieldInfo

from trustmo.auditing.config import Config
from trustmo.core.options import Flag

FILE = click.Path(path_type=Path)
Command = Callable[..., None]
# Parts a key from the name of its further flag.
_FURTHER = "__"


def flags(keys: Iterable[str]) -> Callable[[Command], Command]:
    """Gives a command the flags of these keys."""
    options = [
        _option(key if k == 0 else f"{key}{_FURTHER}{k}", flag, Config.model_fields[key])
        for key in keys
        for k, flag in enumerate(m for m in Config.model_fields[key].metadata if type(m) is Flag)
    ]

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user typed, by their keys."""
    source = click.get_current_context().get_parameter_source
    return {
        name.partition(_FURTHER)[0]: options[name]
        for name in sorted(options)
        if source(name) is not ParameterSource.DEFAULT
    }


def _option(parameter: str, flag: Flag, field: FieldInfo) -> Callable[[Command], Command]:
    name = "--" + (flag.name or field.alias or parameter).replace("_", "-")
    kind, settings = _plain(flag.type or field.annotation), dict[str, Any]()
    origin = get_origin(kind) or kind
    if kind is bool:
        name += f"/--no-{name[2:]}" if field.default is not False else ""
        settings = {"is_flag": True, "default": True} if field.default else {"is_flag": True}
    elif origin is Literal:
        settings = {"type": click.Choice(get_args(kind))}
    elif origin in (list, dict):
        settings = {"multiple": True, "callback": _pairs if origin is dict else None}
    else:
        settings = {"type": FILE if kind is Path else kind}
    if flag.default is not None:
        settings["default"] = flag.default
    text = flag.help
    if type(field.default) in (int, float, str) and field.default != "":
        text += f"  [default: {field.default}]"
    required = field.is_required()
    return click.option(
        name, parameter, help=text, metavar=flag.metavar, required=required, **settings
    )


def _plain(kind: Any) -> Any:
    """A union's first type, without its validators."""
    while get_origin(kind) in (Union, UnionType, Annotated):
        kind = get_args(kind)[0]
    return kind


def _pairs(context: click.Context, option: click.Parameter, typed: Sequence[str]) -> dict[str, str]:
    split = [text.partition("=") for text in typed]
    if not all(name and value for name, _, value in split):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {name: value for name, _, value in split}
