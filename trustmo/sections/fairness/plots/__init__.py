"""The charts of the fairness result."""
