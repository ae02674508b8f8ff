"""Judges saved audits: against limits that were set beforehand, and against each other."""
