"""Fitted recipes as plain data, which is also their JSON file."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from trustmo.core.arrays import Floats
from trustmo.core.labels import Label
from trustmo.explain.mofae.searches import RecipeSearch
from trustmo.measures.qualities import OBJECTIVES
from trustmo.results.record import Number, Record


class Recipe(Record):
    """`objectives` are held-out and minimised. `length` is the mean number of features kept."""

    gains: tuple[FiniteFloat, ...]
    threshold: float = Field(ge=0, le=1)
    softness: float = Field(ge=0, le=1)
    power: float = Field(gt=0, le=10)
    objectives: tuple[Number, ...]
    length: FiniteFloat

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
    # Version 1 has none.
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


def recipes_of(search: RecipeSearch) -> Sequence[Recipe]:
    found = search.solutions
    return [
        Recipe(
            gains=genes[:-3],
            threshold=genes[-3],
            softness=genes[-2],
            power=genes[-1],
            objectives=objectives,
            length=length,
        )
        for genes, objectives, length in zip(
            found.genes.tolist(), found.held_out.tolist(), search.lengths.tolist(), strict=True
        )
    ]
