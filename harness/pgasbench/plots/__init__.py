"""Pictures of a run: `pictures` lays them out, and the rest fill an axes."""

from pgasbench.plots.breakdown import draw_map, draw_phases, draw_spread
from pgasbench.plots.draw import draw_comparison, draw_curves
from pgasbench.plots.pictures import Picture, write_plots

__all__ = [
    "Picture",
    "draw_comparison",
    "draw_curves",
    "draw_map",
    "draw_phases",
    "draw_spread",
    "write_plots",
]
