"""Declares an option once, for Python's keyword, the shell's flag and the TOML key."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict

Word = str | bool | int | float
# In a config file, one value may stand for a list of one.
ONE_OR_MORE = BeforeValidator(lambda given: [given] if isinstance(given, Word) else given)
WITH_COMMAS = BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given)
Names = Annotated[list[str], ONE_OR_MORE]


class ConfigTable(BaseModel):
    """A table of a config file, which refuses keys that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)


@dataclass(frozen=True)
class Flag:
    """A flag is named after its TOML key and has that key's type, unless these say otherwise."""

    help: str
    metavar: str | None = None
    name: str | None = None
    type: Any = None
    default: Any = None


def option(default: Any, *flags: Flag, key: str | None = None, type: Any = None) -> Any:
    """A field of `Options` that a shell can express.

    `key` and `type` are those in a config file, where they differ from the field's own.
    """
    metadata = {"flags": flags, "key": key, "type": type}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Options:
    """Each field is a keyword of the public functions, and holds that keyword's default."""

    @classmethod
    def given(cls, arguments: Mapping[str, Any]) -> Self:
        """From a call's arguments. None stands for an empty dict, where that is the default."""
        return cls(
            **{
                each.name: arguments[each.name]
                for each in fields(cls)
                if each.name in arguments
                and (arguments[each.name] is not None or each.default_factory is MISSING)
            }
        )
