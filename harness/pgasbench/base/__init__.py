"""Errors, files, units and processes. Nothing here knows of benchmarks."""
