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
from pgasbench.figures import catalog
from pgasbench.figures.data import FigureData, computed, measured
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
"""Each row has a problem, its title, the programs to compare with, and their title."""


def measure(names: Sequence[str], simulate: bool) -> Iterator[str]:
    """Yield the figures that failed. Only a run in which all was right replaces a stored one."""
    figures = catalog.find(names, simulated=simulate)
    by_study = {figure.folder: figure for figure in figures if not figure.is_computed}
    for study, figure in by_study.items():
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "pgasbench", "figure", figure.name, "--out", scratch]
            if simulate:
                command.append("--simulate")
            if subprocess.run(command, stdout=subprocess.DEVNULL).returncode != 0:
                yield figure.name
                continue
            store(Path(scratch), RESULTS / "figures" / study)


def store(run: Path, stored: Path) -> None:
    """Replace a stored run by a copy of a new one, with the runs inside it but without logs."""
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
        lines.append(f"\n## {heading}")
        for figure in catalog.find([catalog.EVERY_FIGURE], simulated=is_simulated):
            write_figure(_figure_data(figure), PLOTS, [".png"])
            lines.append(f"\n![{figure.name}: {figure.spec.title}](../plots/{figure.stem}.png)")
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
        peers = [found.peer(peer, "").times for peer in theirs]
        fastest = min(peers, key=lambda times: median(times.values()))
        ratio = wording.bounded(paired_speedup(own.times, fastest))
        rows.append(f"| {ours} | {name} | {ratio} |")
    rows += ["", f"Measured on 2 pinned ranks of a virtual {run.info.machine.cpu}.", ""]
    return "\n".join(rows)


def _figure_data(figure: catalog.Figure) -> FigureData:
    if figure.is_computed:
        planner = Planner.load()
        study = compose([figure.name], {}, (), planner.patterns, find_figures)
        return computed(figure, plan_cases(study, planner))
    runs = [read_run(RESULTS / "figures" / figure.folder)]
    return (simulated if figure.is_simulated else measured)(figure, runs)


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
