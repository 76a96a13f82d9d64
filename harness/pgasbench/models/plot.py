"""The shift's model beside its measurements."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pgasbench.analysis import wording
from pgasbench.models import shift
from pgasbench.models.shift_study import Fit
from pgasbench.plots.files import save_picture
from pgasbench.plots.style import GREY, OTHER_COLOUR, RC, RUNTIME_COLOURS, label_log_axis


def draw_phase(axes: Axes, fit: Fit, phase: str) -> None:
    """One phase, or the total, against the number of particles."""
    colour = RUNTIME_COLOURS.get(fit.calibrating[0].case.runtime, OTHER_COLOUR)
    everything = [shift.Work.of(each.case) for each in (*fit.calibrating, *fit.held_out)]
    everything.sort(key=lambda work: work.particles)
    predicted = [shift.predict(fit.machine, work)[phase] for work in everything]
    axes.loglog([work.particles for work in everything], predicted, color=GREY, label="model")
    for outcomes, face, label in (
        (fit.calibrating, "white", "measured, used to calibrate"),
        (fit.held_out, colour, "measured, not used"),
    ):
        sizes = [shift.Work.of(each.case).particles for each in outcomes]
        times = [shift.measured(each)[phase] for each in outcomes]
        axes.plot(sizes, times, "o", color=colour, markerfacecolor=face, label=label)
    axes.set(title=f"{phase}: {fit.errors[phase]:.0%} off", xlabel="particles per rank")
    axes.grid()
    label_log_axis(axes.xaxis, wording.count)
    label_log_axis(axes.yaxis, wording.duration)


def write_model_plot(fit: Fit, path: Path) -> None:
    example = fit.calibrating[0]
    with matplotlib.rc_context(RC):
        figure = Figure(figsize=(10, 6), layout="constrained")
        *panels, key = figure.subplots(2, 3).flat
        for axes, phase in zip(panels, ("total", *shift.PHASES), strict=True):
            draw_phase(axes, fit, phase)
        for axes in panels[::3]:
            axes.set_ylabel("time per step")
        case = example.case
        title = f"{case.variant} on {case.stack}, {case.ranks} ranks\n{', '.join(example.marks)}"
        key.legend(*panels[0].get_legend_handles_labels(), loc="center", title=title)
        key.axis("off")
        save_picture(figure, path)
