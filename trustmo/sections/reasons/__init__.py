"""The reasons for which the model declines people."""
