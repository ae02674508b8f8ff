"""Multi-objective search: a runner for pymoo algorithms, and indicators of a front's quality."""

from trustmo.optimize.indicators import hypervolume, maximum_spread, pure_diversity

__all__ = ["hypervolume", "maximum_spread", "pure_diversity"]
