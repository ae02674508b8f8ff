"""Runs independent steps in processes or on a cluster."""
