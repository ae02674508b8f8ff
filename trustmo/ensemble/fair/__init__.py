"""Ensembles that are evolved against error and unfairness at once."""
