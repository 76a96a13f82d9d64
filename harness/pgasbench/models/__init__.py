"""Models from the papers, which predict what one machine is too small to measure."""
