"""Closed forms for sums of decision trees."""
