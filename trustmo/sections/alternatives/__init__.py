"""The search for a less discriminatory alternative to the audited model."""
