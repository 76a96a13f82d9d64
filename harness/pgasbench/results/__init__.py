"""What runs and submissions store, and how it is written and read."""
