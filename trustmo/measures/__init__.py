"""What is measured, defined once for audits, ensembles and policies."""
