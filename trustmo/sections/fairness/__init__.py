"""Whether groups are treated alike."""
