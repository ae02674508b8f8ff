"""Which explanation method can be trusted for the model."""
