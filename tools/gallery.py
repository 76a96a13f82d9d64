"""Redraw plots/, the gallery in docs/ and the README's figures from the runs in results/.

With --measure, the figures' runs are first made again: those of the IDs given, or all.
With --simulate as well, those are the simulated runs.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.ranking import compare
from pgasbench.analysis.statistics import paired_speedup
from pgasbench.base.errors import Refused
from pgasbench.bench import workload
from pgasbench.bench.foreign import PeerSample
from pgasbench.bench.page import splice
from pgasbench.bench.peers import BALE_MODELS, bale_name
from pgasbench.bench.rounds import PEERS_FILE
from pgasbench.bench.targets import Evidence
from pgasbench.figures import catalog, sheets
from pgasbench.figures.files import write_figure
from pgasbench.figures.simulated import simulated
from pgasbench.figures.studies import find_figures
from pgasbench.models import shift_study
from pgasbench.models.plot import write_model_plot
from pgasbench.plots.pictures import write_plots
from pgasbench.results.store import INFO_FILE, SAMPLES_FILE, read_run
from pgasbench.study.cases import Planner, plan_cases
from pgasbench.study.composition import compose

ROOT = Path(__file__).resolve().parent.parent
RESULTS, PLOTS, DOCS = ROOT / "results", ROOT / "plots", ROOT / "docs"
MARKER = "<!-- `make plots` writes what follows. -->\n"
HEADLINES = (
    (workload.TRANSPOSE, "The transpose of a 4096 x 4096 matrix", ["fftw"], "FFTW"),
    (workload.SHIFT, "The shift of 750,000 particles", ["shift"], "The paper's listing"),
    (workload.UPDATES, "Random updates", [*map(bale_name, BALE_MODELS)], "bale's fastest `histo`"),
)
"""A problem and its name, and the peers of which the fastest counts, with theirs."""


def measure(names: Sequence[str], simulate: bool) -> Iterator[str]:
    """Yield the figures that failed. Only a run in which all was right replaces a stored one."""
    figures = catalog.find(names, simulated=simulate)
    by_study = {each.folder: each for each in figures if not each.is_computed}
    for study, figure in by_study.items():
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "pgasbench", "figure", figure.name, "--out", scratch]
            command += ["--simulate"] * simulate
            if subprocess.run(command, stdout=subprocess.DEVNULL).returncode != 0:
                yield figure.name
                continue
            store(Path(scratch), RESULTS / "figures" / study)


def store(run: Path, stored: Path) -> None:
    """With the runs inside it, and without logs."""
    shutil.rmtree(stored, ignore_errors=True)
    for file in (*run.rglob(INFO_FILE), *run.rglob(SAMPLES_FILE)):
        copy = stored / file.relative_to(run)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def redraw() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_plots(compare(gather([read_run(RESULTS / "quick")])), Path(scratch))
        shutil.copyfile(Path(scratch, "overview.png"), PLOTS / "quick-overview.png")
    write_model_plot(shift_study.fit(gather([read_run(RESULTS / "model")])), PLOTS / "model.png")
    lines = []
    for heading, is_simulated in (("Measured", False), ("Simulated", True)):
        drawn = list(
            map(_figure_data, catalog.find([catalog.EVERY_FIGURE], simulated=is_simulated))
        )
        for data in drawn:
            write_figure(data, PLOTS, [".png"])
        lines += [f"\n## {heading}", *_gallery(drawn)]
    _write_after_marker(DOCS / "gallery.md", lines)
    splice(ROOT / "README.md", headlines())


def _write_after_marker(page: Path, lines: Sequence[str]) -> None:
    manual = page.read_text("utf-8").partition(MARKER)[0]
    page.write_text(manual + MARKER + "\n".join(lines) + "\n", "utf-8")


def headlines() -> str:
    """The README's table, from the stored bench."""
    run = read_run(RESULTS / "bench")
    lines = (run.folder / PEERS_FILE).read_text("utf-8").splitlines()
    found = Evidence(gather([run]), list(map(PeerSample.model_validate_json, lines)), ())
    rows = ["| Our fastest variant of | Against | Speed-up (95% interval) |", "|---|---|---|"]
    for problem, ours, theirs, name in HEADLINES:
        own = found.ours(problem)
        peer = min(
            (found.peer(each, "").times for each in theirs), key=lambda t: median(t.values())
        )
        ratio = wording.bounded(paired_speedup(own.times, peer))
        rows.append(f"| {ours} | {name} | {ratio} |")
    rows += ["", f"Measured on 2 pinned ranks of a virtual {run.info.machine.cpu}.", ""]
    return "\n".join(rows)


def _figure_data(figure: catalog.Figure) -> sheets.FigureData:
    if figure.is_computed:
        planner = Planner.load()
        study = compose([figure.name], {}, (), planner.patterns, find_figures)
        return sheets.computed(figure, plan_cases(study, planner))
    runs = [read_run(RESULTS / "figures" / figure.folder)]
    return (simulated if figure.is_simulated else sheets.measured)(figure, runs)


def _gallery(drawn: Sequence[sheets.FigureData]) -> Iterator[str]:
    """A picture's caption has the claims and their verdicts."""
    for figure in (data.figure for data in drawn):
        yield f"\n![{figure.name}: {figure.described.title}](../plots/{figure.stem}.png)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measure", action="store_true")
    parser.add_argument("--simulate", action="store_true")
    parser.add_argument("names", nargs="*", metavar="ID", default=[catalog.EVERY_FIGURE])
    given = parser.parse_args()
    try:
        failed = list(measure(given.names, given.simulate)) if given.measure else []
        redraw()
        if failed:
            raise Refused(f"These failed, and keep their stored runs: {', '.join(failed)}.")
    except Refused as refusal:
        sys.exit(f"error: {refusal}")


if __name__ == "__main__":
    main()
