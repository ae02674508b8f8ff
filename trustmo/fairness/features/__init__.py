"""Checks that need each row's features: similarity, the sources of a gap, and subgroups."""
