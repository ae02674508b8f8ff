"""Reports, drawn from an audit's record alone."""
