"""A model whose outputs are in a value function's unit, for the methods that call a model."""

from dataclasses import dataclass, fields

import pandas as pd

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError
from trustmo.core.text import quoted
from trustmo.explain.structure.base import ValueFunction
from trustmo.models.model import Model


@dataclass(frozen=True, kw_only=True)
class Rescaled(Model):
    values: ValueFunction

    def outputs(self, table: pd.DataFrame) -> Floats:
        if missing := [name for name in self.columns if name not in table.columns]:
            raise InputError(
                f"The table lacks the columns {quoted(missing)}, which the model needs."
            )
        return self.values.outputs(table[list(self.columns)])


def rescaled(model: Model, values: ValueFunction) -> Model:
    """The model itself, where its own outputs are in that unit."""
    if values.unit == model.kind:
        return model
    parts = {each.name: getattr(model, each.name) for each in fields(Model)}
    parts["kind"] = "score" if model.classes else "value"
    return Rescaled(**parts, values=values)
