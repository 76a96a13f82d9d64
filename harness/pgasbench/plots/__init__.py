"""Pictures of a run: `selection` says which, `figures` lays them out, `draw` fills an axes."""

from pgasbench.plots.draw import draw_comparison, draw_curves
from pgasbench.plots.figures import Picture, write_plots

__all__ = ["Picture", "draw_comparison", "draw_curves", "write_plots"]
