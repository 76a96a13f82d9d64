"""Redraw plots/ and the gallery of docs/figures.md from the runs in results/.

With --measure, the figures' runs are first made again: those of the IDs given, or all.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pgasbench.cases import Planner, plan_cases
from pgasbench.comparison import compare
from pgasbench.errors import Refused
from pgasbench.figures import catalog, sheets
from pgasbench.figures.files import write_sheet
from pgasbench.models import shift_study
from pgasbench.outcomes import gather
from pgasbench.plots import write_plots
from pgasbench.plots.model import write_model_plot
from pgasbench.store import INFO_FILE, SAMPLES_FILE, read_run
from pgasbench.study import compose

ROOT = Path(__file__).resolve().parent.parent
RESULTS, PLOTS, PAGE = ROOT / "results", ROOT / "plots", ROOT / "docs" / "figures.md"
MARKER = "<!-- `make plots` writes what follows. -->\n"


def measure(names: Sequence[str]) -> Iterator[str]:
    """Yield the figures that failed. Only a run in which all was right replaces a stored one."""
    by_study = {each.described.study: each for each in catalog.find(names) if not each.is_computed}
    for study, figure in by_study.items():
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "pgasbench", "figure", figure.name, "--out", scratch]
            if subprocess.run(command, stdout=subprocess.DEVNULL).returncode != 0:
                yield figure.name
                continue
            stored = RESULTS / "figures" / study
            stored.mkdir(parents=True, exist_ok=True)
            for name in (INFO_FILE, SAMPLES_FILE):
                shutil.copyfile(Path(scratch, name), stored / name)


def redraw() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_plots(compare(gather([read_run(RESULTS / "quick")])), Path(scratch))
        shutil.copyfile(Path(scratch, "overview.png"), PLOTS / "quick-overview.png")
    write_model_plot(shift_study.fit(gather([read_run(RESULTS / "model")])), PLOTS / "model.png")
    drawn = [_sheet(figure) for figure in catalog.figures().values()]
    for sheet in drawn:
        write_sheet(sheet, PLOTS, [".png"])
    manual = PAGE.read_text("utf-8").partition(MARKER)[0]
    PAGE.write_text(manual + MARKER + "\n".join(_gallery(drawn)) + "\n", "utf-8")


def _sheet(figure: catalog.Figure) -> sheets.Sheet:
    if figure.is_computed:
        planner = Planner.load()
        study = compose([figure.name], {}, (), planner.patterns)
        return sheets.computed(figure, plan_cases(study, planner))
    return sheets.measured(figure, [read_run(RESULTS / "figures" / figure.described.study)])


def _gallery(drawn: Sequence[sheets.Sheet]) -> Iterator[str]:
    yield "\n| Figure | Claim | Verdict | Seen |\n|---|---|---|---|"
    for sheet in drawn:
        link = f"[{sheet.figure.name}](#{sheet.figure.name})"
        for each in sheet.verdicts:
            yield f"| {link} | {each.claim.text} | {each.word} | {each.seen} |"
    for sheet in drawn:
        name = sheet.figure.name
        yield f"\n### {name}\n\n![{sheet.figure.described.title}](../plots/{name}.png)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measure", nargs="*", metavar="ID")
    names = parser.parse_args().measure
    try:
        failed = [] if names is None else list(measure(names or [catalog.EVERY_FIGURE]))
        redraw()
        if failed:
            raise Refused(f"These failed, and keep their stored runs: {', '.join(failed)}.")
    except Refused as refusal:
        sys.exit(f"error: {refusal}")


if __name__ == "__main__":
    main()
