"""Pictures: `chart` describes them, `draw` draws them, and `pictures` chooses a run's."""

from pgasbench.plots.frames import draw_comparison, draw_curves, draw_map, draw_phases, draw_spread

__all__ = ["draw_comparison", "draw_curves", "draw_map", "draw_phases", "draw_spread"]
