"""Runs explanation methods side by side, and sums up how they did."""
