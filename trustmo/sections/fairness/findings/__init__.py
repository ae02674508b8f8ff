"""The fairness result in plain words."""
