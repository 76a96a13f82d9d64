"""Rounds of launches, carried out into a run's folder."""
