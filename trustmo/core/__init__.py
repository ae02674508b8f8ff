"""Errors, validation, seeds, and the user's rows, labels and groups."""
