"""Runs the sections of an audit and words its findings."""
