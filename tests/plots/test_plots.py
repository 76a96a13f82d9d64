"""The right pictures are chosen, and their points are the summary's numbers."""

from itertools import combinations

import pytest
from matplotlib.colors import to_hex, to_rgba
from matplotlib.figure import Figure

from pgasbench.analysis import selection
from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.summary import summary_frame
from pgasbench.plots import draw_comparison, draw_curves, draw_map
from pgasbench.plots.chart import DataPoint
from pgasbench.plots.files import save_picture
from pgasbench.plots.pictures import core_latency_chart, write_plots
from pgasbench.plots.style import stack_styles
from pgasbench.report import charts
from pgasbench.results.records import Mark
from pgasbench.results.runtimes import runtime_colour
from synthetic import RUNTIMES, contests, launches, noisy_sweep, run


def frame_of(samples):
    return summary_frame([case for contest in contests(samples) for case in contest.standings])


def test_stacks_of_one_runtime_differ_in_shade_and_marker():
    styles = stack_styles((runtime, stack) for stack, runtime in RUNTIMES.items())
    assert [styles[stack].colour for stack in ("mpich", "oshmem", "upcxx-smp")] == [
        runtime_colour(runtime) for runtime in ("mpi", "shmem", "upcxx")
    ]
    assert len({style.colour for style in styles.values()}) == len(RUNTIMES)
    assert len({style.marker for style in styles.values()}) == len(RUNTIMES)


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    """Returns the figures of a run's pictures, by name."""
    figures = {}

    def keep(figure, path, fix):
        figures[path.stem] = figure
        save_picture(figure, path, fix)

    def draw(samples):
        write_plots(contests(samples), tmp_path)
        return figures

    monkeypatch.setattr("pgasbench.plots.pictures.save_picture", keep)
    return draw


def test_a_tunings_curve_ends_in_whole_and_shows_the_baseline(drawn):
    samples = launches("two-sided", "mpich", [4])
    for block, time in ((0, 1), (64, 8), (4096, 2)):
        samples += launches("put", "sos", [time], parameters={"size": 8, "block": block})
    (axes,) = drawn(samples)["rate-by-block"].axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["64B", "4KiB", "whole"]
    assert [list(line.get_ydata()) for line in axes.lines] == [[32] * 3, [16, 64, 128]]


@pytest.mark.parametrize(
    "sizes", [[2**n for n in range(3, 21)], [1000, 1001, 1002, 10**6], [8, 9, 10]], ids=str
)
def test_tick_labels_do_not_collide(drawn, sizes):
    for figure in drawn(noisy_sweep(["mpich", "sos"], sizes)).values():
        figure.draw_without_rendering()
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            labels = [label for label in axis.get_ticklabels() if not label.get_rotation()]
            assert len({label.get_text() for label in labels}) == len(labels)
            boxes = [label.get_window_extent() for label in labels]
            assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_comparison_shows_median_and_interval():
    axes = Figure().add_subplot()
    draw_comparison(axes, frame_of(launches("put", "sos", [1, 2, 3, 4, 5, 6])))
    interval, point = axes.collections
    assert list(interval.get_segments()[0][:, 0]) == [1, 6]
    assert point.get_offsets()[0][0] == 3.5


def test_size_sweep_has_log_axes_and_units():
    frame = frame_of(noisy_sweep(["sos"], [512, 8, 64])).query("variant == 'put'")
    axes = Figure().add_subplot()
    draw_curves(axes, frame, "size")
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert axes.get_ylabel().startswith("messages/s")
    assert axes.lines[0].get_xydata().tolist() == frame[["size", "rate"]].to_numpy().tolist()


def test_each_variant_has_its_own_curve():
    axes = Figure().add_subplot()
    draw_curves(axes, frame_of(noisy_sweep(["sos"], [512, 8, 64])), "size")
    assert sorted(axes.get_legend_handles_labels()[1]) == ["get on sos", "put on sos"]
    assert [line.get_xdata().tolist() for line in axes.lines] == [[8, 64, 512]] * 2
    assert len({line.get_linestyle() for line in axes.lines}) == 2


def test_a_sweep_through_zero_keeps_its_first_point():
    samples = [
        sample
        for block in (0, 64, 512)
        for sample in launches("put", "sos", [1], parameters={"size": 8, "block": block})
    ]
    axes = Figure().add_subplot()
    draw_curves(axes, frame_of(samples), "block")
    assert axes.get_xscale() == "linear"
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0", "64", "512"]


def test_a_lone_point_without_noise_has_room_on_both_axes():
    axes = Figure().add_subplot()
    draw_curves(axes, frame_of(launches("two-sided", "mpich", [2e-3] * 6)), "size")
    assert all(high / low > 1.1 for low, high in (axes.get_xlim(), axes.get_ylim()))


def test_curves_hold_all_else_fixed():
    found = list(selection.sweeps(contests(noisy_sweep(["sos"], [8, 64, 512], ranks=[2, 4]))))
    assert [sweep.along for sweep in found] == ["size"] * 2 + ["ranks"] * 3
    assert {case.outcome.case.ranks for case in found[0].standings} == {2}
    assert {case.outcome.setting["size"] for case in found[-1].standings} == {512}


def test_a_sweep_gets_its_pictures(tmp_path):
    pictures = write_plots(contests(noisy_sweep(["mpich", "sos"], [8, 64, 512])), tmp_path)
    names = [picture.path.stem for picture in pictures]
    assert names == ["overview", "rate", "rate-by-size", "rate-by-size-bandwidth"]
    assert all(picture.path.read_bytes().startswith(b"\x89PNG") for picture in pictures)


def test_the_map_has_the_pages_colours_and_shades_only_clear_differences():
    samples = launches("two-sided", "mpich", [4] * 6) + launches("put", "mpich", [1] * 6)
    samples += launches("get", "mpich", [1, 2, 2, 2, 2, 9]) + launches("fence", "mpich", [8] * 6)
    (contest,) = contests(samples)
    cells = {name: cell for name, (cell,) in charts.ratio_map(contest).rows.items()}
    assert cells["fence"].shade < cells["get"].shade == 0 < cells["put"].shade
    axes = Figure().add_subplot()
    draw_map(axes, frame_of(samples))
    assert [box.get_facecolor() for box in axes.patches] == [
        to_rgba(cell.colour) for cell in cells.values()
    ]
    assert [text.get_text() for text in axes.texts] == [cell.text for cell in cells.values()]


def test_only_the_oversubscribed_points_of_a_curve_are_hollow():
    samples = launches("put", "sos", [1], parameters={"size": 8})
    samples += launches("put", "sos", [1], parameters={"size": 64}, marks=[Mark.OVERSUBSCRIBED])
    axes = Figure().add_subplot()
    draw_curves(axes, frame_of(samples), "size")
    (markers,) = axes.collections
    faces = [to_hex(face).upper() for face in markers.get_facecolors()]
    assert faces == [runtime_colour("shmem"), "#FFFFFF"]


def test_launches_are_drawn_where_their_core_latency_is_known():
    samples = [
        sample.model_copy(update={"core_latency": latency})
        for sample, latency in zip(launches("put", "sos", [1, 2, 6]), [2e-8, 0, 9e-8], strict=True)
    ]
    (series,) = core_latency_chart(gather([run(samples)]), stack_styles([("shmem", "sos")])).series
    assert series.points == [DataPoint(2e-8, 0.5), DataPoint(9e-8, 3)]
