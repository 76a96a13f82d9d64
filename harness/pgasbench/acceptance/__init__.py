"""Find the slow hosts of a machine."""
