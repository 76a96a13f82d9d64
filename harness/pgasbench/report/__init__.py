"""A run's answer, for the terminal and as a page."""
