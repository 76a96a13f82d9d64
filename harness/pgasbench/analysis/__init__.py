"""From stored samples to estimates, rankings and words. It needs no compiler and no runtime."""
