"""What a model relies on, for everyone and for each group."""
