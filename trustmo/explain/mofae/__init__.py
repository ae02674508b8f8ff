"""MOFAE: a search for attributions that are faithful, steady and short at once."""
