"""Small public data sets that ship with trustmo. Each carries its credit and licence."""

from trustmo.datasets.loaders import (
    Dataset,
    load_adult,
    load_ecoli,
    load_german,
    load_glass,
    load_iris,
    load_wine,
    load_yeast,
)

__all__ = [
    "Dataset",
    "load_adult",
    "load_ecoli",
    "load_german",
    "load_glass",
    "load_iris",
    "load_wine",
    "load_yeast",
]
