"""Fitted recipes as plain data, which is also their JSON file."""

import warnings
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from trustmo.core.arrays import Floats
from trustmo.core.errors import InputError
from trustmo.core.hashing import data_hash
from trustmo.core.labels import Label
from trustmo.core.seeds import preserved_global_state
from trustmo.core.text import quoted
from trustmo.explain.context import ExplanationContext
from trustmo.explain.mofae.fingerprints import fingerprints, same_model
from trustmo.explain.mofae.searches import RecipeSearch
from trustmo.explain.structure.base import Output
from trustmo.measures.qualities import OBJECTIVES
from trustmo.results.record import Number, Record

_ANOTHER_MODEL = (
    "The recipes were fitted on another model: this one gives other outputs for the same rows. "
    "Their scores do not hold for it, and they may hide features that it relies on. Call fit again."
)
_UNCHECKED = (
    "Neither X_train nor background holds the rows that the recipes were fitted with, so it cannot "
    "be checked that this is the same model."
)


class Recipe(Record):
    """`objectives` are held-out and minimised. `length` is the mean number of features kept."""

    gains: tuple[FiniteFloat, ...]
    threshold: float = Field(ge=0, le=1)
    softness: float = Field(ge=0, le=1)
    power: float = Field(gt=0, le=10)
    objectives: tuple[Number, ...]
    length: FiniteFloat

    @classmethod
    def of(cls, genes: list[float], objectives: list[float], length: float) -> Self:
        *gains, threshold, softness, power = genes
        shape = {"threshold": threshold, "softness": softness, "power": power}
        return cls(gains=gains, **shape, objectives=objectives, length=length)

    @property
    def genes(self) -> Floats:
        return np.array([*self.gains, self.threshold, self.softness, self.power])


class RecipeBook(Record):
    """It holds no rows: the background is drawn again from the seed, and checked by its hash."""

    format: Literal["trustmo-recipes"] = "trustmo-recipes"
    version: Literal[1, 2] = 2
    features: tuple[str, ...]
    classes: tuple[Label, ...] | None
    target: Label | None
    seed: int = Field(ge=0)
    n_background: int = Field(ge=1)
    background_hash: str
    objectives: tuple[str, ...]
    recipes: tuple[Recipe, ...]
    selected: int
    # Version 1 has neither of these.
    output: Output | None = None
    fingerprints: dict[str, tuple[FiniteFloat, ...]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        shapes = {(len(recipe.gains), len(recipe.objectives)) for recipe in self.recipes}
        if shapes != {(len(self.features), len(self.objectives))}:
            raise ValueError("its recipes do not match its features and objectives")
        if self.objectives[: len(OBJECTIVES)] != OBJECTIVES:
            raise ValueError(f"its objectives must start with {OBJECTIVES}")
        if not 0 <= self.selected < len(self.recipes):
            raise ValueError("the selected recipe is not among its recipes")
        return self

    @classmethod
    def of(
        cls,
        search: RecipeSearch,
        context: ExplanationContext,
        objectives: Sequence[str],
        output: Output | None,
    ) -> Self:
        classes, found = context.model.classes, search.solutions
        columns = found.genes.tolist(), found.held_out.tolist(), search.lengths.tolist()
        return cls(
            features=tuple(map(str, context.model.columns)),
            classes=classes,
            target=None if classes is None or context.target is None else classes[context.target],
            seed=context.seed,
            n_background=len(context.background),
            background_hash=data_hash([context.background]),
            objectives=tuple(objectives),
            recipes=tuple(map(Recipe.of, *columns)),
            selected=search.default,
            output=output,
            fingerprints=fingerprints(context),
        )

    def checked(self, context: ExplanationContext, new_background: bool) -> Self:
        """The recipes for use in this context. Refuses, or warns, where it is not their own."""
        if (features := tuple(map(str, context.model.columns))) != self.features:
            raise InputError(
                f"The recipes are for the columns {quoted(self.features, 30)}, in that order, "
                f"but the model takes {quoted(features, 30)}."
            )
        if context.model.classes != self.classes:
            raise InputError(
                f"The recipes are for a model of the classes {quoted(self.classes or ['none'])}, "
                f"but this one has {quoted(context.model.classes or ['none'])}."
            )
        used = data_hash([context.background])
        if not new_background and used != self.background_hash:
            raise InputError(
                "X_train does not give the background that the recipes were fitted with, so the "
                "explanations would change. Pass the same X_train, or pass background."
            )
        if self.fingerprints:
            with preserved_global_state():
                same = same_model(self.fingerprints, fingerprints(context))
            if not same:
                warnings.warn(_UNCHECKED if same is None else _ANOTHER_MODEL, stacklevel=3)
        return self.model_copy(
            update={"version": 2, "background_hash": used, "n_background": len(context.background)}
        )
