"""Charts of results, as matplotlib Figures. Nothing here uses pyplot or changes its settings."""
