"""The explanation methods that MOFAE is set against."""
