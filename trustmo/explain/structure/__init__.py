"""What a model gives when features are removed, by its structure where that can be read."""
