"""Results as matplotlib Figures, drawn without pyplot."""

from trustmo.plotting.tradeoffs import front_scatter, parallel_coordinates

__all__ = ["front_scatter", "parallel_coordinates"]
