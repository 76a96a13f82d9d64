"""`pgasbench figure`."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from pgasbench.base.errors import Refused
from pgasbench.cli import options
from pgasbench.cli.output import print_json, results, say, table, warn
from pgasbench.cli.plan import Scale
from pgasbench.cli.progress import StudyProgress
from pgasbench.figures import catalog
from pgasbench.figures.catalog import Figure
from pgasbench.results.store import INFO_FILE, read_run, require_free
from pgasbench.running import loop as runner
from pgasbench.stacks.stack import SIMGRID
from pgasbench.study.room import require_room

if TYPE_CHECKING:
    from pgasbench.figures.sheets import Sheet

Names = Annotated[
    list[str] | None, Argument(metavar="ID...", help="Figures, or `all`.", show_default=False)
]
Existing = Annotated[
    Path | None, Option("--from", metavar="DIR", help="Draw from this run or submission.")
]


def figure(
    names: Names = None,
    listing: Annotated[bool, Option("--list", help="Name the papers' figures.")] = False,
    scale: Scale = None,
    simulate: options.Simulate = False,
    platform: options.Platform = None,
    memory: options.Memory = None,
    existing: Existing = None,
    stacks: options.Stacks = None,
    ranks: options.Ranks = None,
    nodes: options.Nodes = None,
    ppn: options.Ppn = None,
    hosts: options.Hosts = None,
    assignments: options.Assignments = None,
    launches: options.Launches = None,
    timeout: options.Timeout = None,
    seed: options.Seed = None,
    out: options.Out = None,
    offline: options.Offline = False,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Run a paper's figure here, draw it, and say whether the paper's claim holds.

    A figure has its own counts and time limits, in place of the defaults shown below.
    """
    if listing:
        _list(
            catalog.find(names or [catalog.EVERY_FIGURE], simulated=simulate),
            as_json,
            omitted=not (names or simulate),
        )
        return
    if not names:
        raise Refused("Name a figure, as in `pgasbench figure shan-6`. --list shows them all.")
    # matplotlib takes seconds to load, which no other command should pay.
    from pgasbench.figures import files, sheets
    from pgasbench.figures.measure import measure

    given = {"scale": scale, "stacks": stacks or None, "ranks": ranks, "nodes": nodes, "ppn": ppn}
    request = given | {"hosts": hosts, "launches": launches, "timeout": timeout, "seed": seed}
    request |= {"platform": platform, "memory": memory}
    if existing and (assignments or any(value is not None for value in request.values())):
        raise Refused(
            "--from draws what a run holds. Give it no options but --simulate, --out and --json."
        )
    named = [name.strip().lower() for listed in stacks or () for name in listed.split(",")]
    if not simulate and _is_simulated(existing):
        say(f"{existing} is a simulated run, so its figures are simulated too.")
        simulate = True
    simulate = simulate or platform is not None or SIMGRID in named
    by_study = defaultdict(list)
    for each in catalog.find(names, simulated=simulate):
        by_study[each.folder].append(each)
    root = existing or out or runner.default_folder()
    # Every refusal that can be foreseen comes before the first launch.
    work = []
    for study, figures in by_study.items():
        nested = (root / study).is_dir() if existing else len(by_study) > 1
        folder, planned = root / study if nested else root, None
        if not existing or figures[0].is_computed:
            planned = options.read_request(
                [figures[0].name], assignments, simulate=simulate, **request
            )
        if not (existing or figures[0].is_computed):
            require_free(folder)
        if planned and simulate:
            require_room(planned[2], planned[1])
        work.append((figures, folder, planned))

    drawn = []
    for figures, folder, planned in work:
        if planned and figures[0].is_computed:
            made = [sheets.computed(each, planned[2]) for each in figures]
        else:
            if planned:
                planner, composed, _ = planned
                experiment = figures[0].experiment
                measure(experiment, composed, folder, planner, StudyProgress(), offline=offline)
            made = _from_runs(figures, folder)
        for sheet in made:
            paths = files.write_sheet(sheet, out if existing and out else root / "figures")
            drawn.append((sheet, paths))
            if not as_json:
                _print_sheet(sheet, paths)
    if as_json:
        print_json({"figures": [_told(sheet, paths) for sheet, paths in drawn]})
    if any(sheet.failed for sheet, _ in drawn):
        raise Exit(1)


def _is_simulated(run: Path | None) -> bool:
    return bool(run and (run / INFO_FILE).is_file() and read_run(run).info.study.get("platform"))


def _from_runs(figures: Sequence[Figure], folder: Path) -> list["Sheet"]:
    from pgasbench.analysis.reading import read_runs
    from pgasbench.figures.sheets import measured
    from pgasbench.figures.simulated import simulated

    runs = read_runs([folder])
    for warning in (warning for run in runs for warning in run.warnings):
        warn(warning)
    return [(simulated if each.is_simulated else measured)(each, runs) for each in figures]


def _print_sheet(sheet: "Sheet", paths: Sequence[Path]) -> None:
    from pgasbench.figures.sheets import statements

    results.print(sheet.figure.heading, style="bold")
    results.print(" ".join(sheet.caption), end="\n\n")
    for verdict in sheet.verdicts:
        told = statements(verdict, sheet.figure).items()
        results.print("\n".join(f"{head}: {text}" for head, text in told), end="\n\n")
    results.print(*paths, sep="\n", end="\n\n", soft_wrap=True)


def _told(sheet: "Sheet", paths: Sequence[Path]) -> dict[str, object]:
    verdicts = [
        {"claim": each.claim.text, "verdict": each.word, "reason": each.reason, "seen": each.seen}
        for each in sheet.verdicts
    ]
    told = {"caption": " ".join(sheet.caption), "verdicts": verdicts}
    return _entry(sheet.figure) | told | {"files": list(map(str, paths))}


def _entry(figure: Figure) -> dict[str, object]:
    described = figure.described
    return {
        "id": figure.name,
        "title": described.title,
        "citation": figure.citation,
        "study": described.study,
        "simulated": figure.is_simulated,
        "can_be_simulated": described.simulated is not None,
        "claims": [json.loads(claim.model_dump_json()) for claim in described.claims],
    }


def _list(figures: Sequence[Figure], as_json: bool, omitted: bool) -> None:
    left_out = [(paper, each) for paper in catalog.papers() for each in paper.omitted if omitted]
    if as_json:
        others = [{"authors": paper.authors, **each.model_dump()} for paper, each in left_out]
        print_json({"figures": list(map(_entry, figures)), "omitted": others})
        return
    rows = table("ID", "source", "content", "--simulate")
    rows.columns[0].no_wrap = True
    for each in figures:
        rows.add_row(
            each.name,
            f"{each.paper.authors}, {each.described.cited}",
            each.described.title,
            "yes" if each.described.simulated else "",
        )
    results.print(rows)
    if left_out:
        rows = table("no study here", "content", "why")
        for paper, other in left_out:
            rows.add_row(f"{paper.authors}, {other.cited}", other.title, other.reason)
        results.print(rows)


COMMANDS = {"figure": figure}
