"""Errors, validation, seeds, and the adapters for models, labels and groups."""
