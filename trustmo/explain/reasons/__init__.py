"""Reason codes: why each declined person was declined."""
