"""Learning from imbalanced streams, in constant memory."""
