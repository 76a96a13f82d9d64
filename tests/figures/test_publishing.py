"""Figures as a paper needs them: bare, at a width, in a style, and from several runs."""

import csv
import json
import re
from itertools import chain
from pathlib import Path

import pytest
from matplotlib.colors import to_hex

import synthetic
from pgasbench import __version__
from pgasbench.base.errors import Refused
from pgasbench.figures import catalog, tables
from pgasbench.figures.data import measured
from pgasbench.figures.draw import draw_figure
from pgasbench.figures.files import write_figure
from pgasbench.figures.style import FigureStyle, style_from_options
from pgasbench.results.runtimes import runtime_colour
from pgasbench.results.store import read_run

ROOT = Path(__file__).parents[2]
FIGURES = catalog.figures()


def rates(variant, stack, time):
    sized = ({"parameters": {"size": size}, "bytes": 128 * size} for size in (8, 32))
    return [s for case in sized for s in synthetic.launches(variant, stack, [time] * 6, **case)]


def data_of(*samples):
    return measured(FIGURES["shan-4"], [synthetic.run(list(chain(*samples)))])


DATA = data_of(rates("two-sided", "mpich", 2), rates("put", "mpich", 1), rates("put", "sos", 1))


def test_the_legend_names_what_ran_in_the_reports_colours():
    lines = {line.get_label(): line for line in draw_figure(DATA, FigureStyle()).axes[0].lines}
    colours = {k: to_hex(v.get_color()).upper() for k, v in lines.items() if not k.startswith("_")}
    assert colours == {
        "MPI two-sided on mpich, 1 pair (MPI)": runtime_colour("mpi"),
        "MPI put on mpich, 1 pair (for CAF)": runtime_colour("mpi"),
        "OpenSHMEM put on sos, 1 pair (for CAF)": runtime_colour("shmem"),
    }
    assert len({lines[label].get_marker() for label in list(colours)[:2]}) == 2


@pytest.mark.parametrize("width", ["3.4in", "8.636 cm", "86.36MM", "245.718pt", "3.4"])
def test_a_bare_picture_has_its_width_and_its_caption_beside_it(tmp_path, width):
    style = style_from_options(True, width, None, ())
    pdf, svg, text = write_figure(DATA, tmp_path, [".pdf", ".svg", ".txt"], style)
    (points,) = re.findall(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf.read_bytes())
    assert float(points) == pytest.approx(3.4 * 72)
    assert b"/Type3" not in pdf.read_bytes()
    assert b"/FontFile2" in pdf.read_bytes()
    for words in ("Bandwidth of two-sided", "Verdict here: holds", "After Shan"):
        assert words in text.read_text("utf-8")
        assert words not in svg.read_text("utf-8")
    assert "Message size" in svg.read_text("utf-8")


@pytest.mark.parametrize(
    "name", ["shan-6", "shan-4", "preissl-4", "tang-6", "tang-table-4", "fiedler-alltoall"]
)
@pytest.mark.parametrize(
    "style",
    [FigureStyle(), FigureStyle(True, 3.4), FigureStyle(False, 3.4)],
    ids=["wide", "bare", "narrow"],
)
def test_nothing_is_cut_off(name, style):
    run = read_run(ROOT / "results/figures" / FIGURES[name].folder)
    with style.styled():
        picture = draw_figure(measured(FIGURES[name], [run]), style)
        picture.draw_without_rendering()
        inked, whole = picture.get_tightbbox(), picture.bbox_inches.padded(0.02)
    assert all(whole.contains(*corner) for corner in inked.corners())


def test_a_style_file_applies_as_windows_saves_it_but_keeps_the_fonts(tmp_path):
    file = tmp_path / "journal.mplstyle"
    file.write_text("axes.facecolor: 123456\r\npdf.fonttype: 3\r\n", encoding="utf-16")
    style = style_from_options(False, None, str(file), ())
    pdf, svg = write_figure(DATA, tmp_path, [".pdf", ".svg"], style)
    assert "#123456" in svg.read_text("utf-8")
    assert b"/Type3" not in pdf.read_bytes()


def test_text_shows_in_a_dark_style():
    style = style_from_options(False, None, "dark_background", ())
    with style.styled():
        picture = draw_figure(DATA, style)
        texts = [picture.subfigs[1].texts[0], *picture.axes[0].get_xticklabels()]
    assert {to_hex(text.get_color()) for text in texts} == {"#ffffff"}


def test_labels_are_renamed_in_pictures_and_tables_and_stay_text():
    renamed = ["MPI put on mpich, 1 pair (for CAF) = 50% a_b | $x$", "Message size=Bytes", "no=pe"]
    style = style_from_options(True, None, "grayscale", renamed)
    axes = draw_figure(DATA, style).axes[0]
    assert axes.get_xlabel() == "Bytes"
    assert "50% a_b | $x$" in axes.get_legend_handles_labels()[1]
    assert "| Series | Bytes | Bandwidth (bytes/s) |" in tables.markdown(DATA, style)
    assert r"| 50% a\_b \| \$x\$ | 32B | 4.1k (4.1k" in tables.markdown(DATA, style)
    assert r"50\% a\_b" in tables.latex(DATA, style)
    assert r"& 32B & 4.1k (4.1k--4.1k) \\" in tables.latex(DATA, style)
    (warning,) = style.unused_labels()
    assert "'no'" in warning
    assert "Bandwidth (bytes/s)" in warning


@pytest.mark.parametrize(
    ("width", "name", "labels", "words"),
    [
        ("3,4in", None, (), "like 3.4in"),
        ("3.4 cm", None, (), "Give 2 to 30in"),
        (None, "gplot", (), "Did you mean 'ggplot'"),
        (None, None, ["Cores"], "OLD = NEW"),
    ],
)
def test_a_wrong_style_is_refused(width, name, labels, words):
    with pytest.raises(Refused, match=words):
        style_from_options(False, width, name, labels)


def test_every_run_that_is_named_is_drawn_or_warned_of(pgasbench, tmp_path):
    synthetic.write_run(tmp_path / "a", rates("two-sided", "mpich", 2))
    synthetic.write_run(tmp_path / "b", rates("put", "sos", 1))
    synthetic.write_run(tmp_path / "c", rates("get", "sos", 1))
    done = pgasbench("figure", "shan-4", "--from", "a", "--from", "b", "--from", "c", "--json")
    (figure,) = json.loads(done.stdout)["figures"]
    assert figure["verdicts"][0]["verdict_here"] == "holds"
    with (tmp_path / "a/merged/figures/shan-4.csv").open(encoding="utf-8") as file:
        assert {row["stack"] for row in csv.DictReader(file)} == {"mpich", "sos"}
    assert "shan-4 has no point from c" in done.stderr


def test_a_stacked_bar_is_named_for_its_case_and_its_segments_for_the_series():
    run = read_run(ROOT / "results/figures" / FIGURES["tang-6"].folder)
    (axes,) = draw_figure(measured(FIGURES["tang-6"], [run]), FigureStyle(bare=True)).axes
    assert {label.get_text() for label in axes.get_yticklabels()} == {
        "MPI in-place on mpich",
        "UPC++ in-place on upcxx-smp",
        "MPI single-stage on mpich",
    }
    assert axes.get_legend_handles_labels()[1] == ["detect", "pack", "communicate", "fill"]


def test_the_citation_names_this_version():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_labels_stay_text_in_tables_and_equal_ones_keep_their_columns():
    label, heading = DATA.rows[0].label, DATA.rows[0].quantity
    style = FigureStyle(labels={label: "[1] a<b>|*", heading: "", DATA.x_label: ""})
    assert r"{[}1] a\textless{}b\textgreater{}\textbar{}{*}" in tables.latex(DATA, style)
    plain, renamed = tables.markdown(DATA, FigureStyle()), tables.markdown(DATA, style)
    assert plain.splitlines()[1] == renamed.splitlines()[1]
