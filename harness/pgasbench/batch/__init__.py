"""A study as jobs in a scheduler's queue."""
