"""The charts of a comparison of explainers."""
