"""Feature attributions, and one protocol that scores them all."""
