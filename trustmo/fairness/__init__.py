"""Group counts, the measures built on them, and their statistics."""
