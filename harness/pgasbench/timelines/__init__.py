"""Look inside a variant: each rank's phases over a few steps, and its source."""
