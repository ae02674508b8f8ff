"""Frozen plain records: all that a report or a gate needs, without the model."""
