"""The shift's model beside its measurements."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.models import shift
from pgasbench.models.shift_study import Fit
from pgasbench.plots.chart import CurveChart, DataPoint, DataSeries, NumberAxis, SeriesStyle
from pgasbench.plots.draw import draw_chart
from pgasbench.plots.files import save_picture
from pgasbench.plots.style import GREY, RC
from pgasbench.results.runtimes import runtime_colour

COLUMNS = 3


def phase_chart(fit: Fit, phase: str, y_label: str) -> CurveChart:
    """Describe one phase, or the total, against the number of particles."""
    style = SeriesStyle(runtime_colour(fit.calibrating[0].case.runtime), marker="o")

    def measured(outcomes: Sequence[Outcome], label: str, *, hollow: bool) -> DataSeries:
        points = []
        for outcome in outcomes:
            particles = shift.Work.of(outcome.case).particles
            points.append(DataPoint(particles, shift.measured(outcome)[phase], hollow=hollow))
        return DataSeries(points, style, label)

    works = [shift.Work.of(outcome.case) for outcome in (*fit.calibrating, *fit.held_out)]
    works.sort(key=lambda work: work.particles)
    model = [DataPoint(work.particles, shift.predict(fit.machine, work)[phase]) for work in works]
    return CurveChart(
        NumberAxis("particles per rank", wording.count),
        NumberAxis(y_label, wording.duration),
        [
            DataSeries(model, SeriesStyle(GREY, dashes="-"), "model"),
            measured(fit.calibrating, "measured, used to calibrate", hollow=True),
            measured(fit.held_out, "measured, not used", hollow=False),
        ],
        title=f"{phase}: {fit.errors[phase]:.0%} off",
    )


def write_model_plot(fit: Fit, path: Path) -> None:
    example = fit.calibrating[0]
    with matplotlib.rc_context(RC):
        figure = Figure(figsize=(10, 6), layout="constrained")
        *panels, key = figure.subplots(2, COLUMNS).flat
        for index, phase in enumerate(("total", *shift.PHASES)):
            chart = phase_chart(fit, phase, "" if index % COLUMNS else "time per step")
            draw_chart(panels[index], chart)
            panels[index].set_title(chart.title)
        case = example.case
        title = f"{case.variant} on {case.stack}, {case.ranks} ranks\n{', '.join(example.marks)}"
        key.legend(*panels[0].get_legend_handles_labels(), loc="center", title=title)
        key.axis("off")
        save_picture(figure, path)
