"""Each rank's phases over a few steps: recorded, stored as trace events, and drawn."""
