"""`pgasbench bench`."""

import tempfile
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from pgasbench.analysis.outcomes import FAILURES, gather
from pgasbench.base.errors import Refused
from pgasbench.bench import page, peers, rounds, workload
from pgasbench.bench.targets import Evidence
from pgasbench.cli import options
from pgasbench.cli.output import complain, say, warn
from pgasbench.cli.progress import INTERRUPTED
from pgasbench.launch.choice import Survey, survey
from pgasbench.results import machine
from pgasbench.results.store import read_run
from pgasbench.running import loop as runner
from pgasbench.stacks.redact import Redactor

Osu = Annotated[
    list[str] | None,
    Option(metavar="[STACK=]DIR", help="An install of the OSU Micro-Benchmarks; one for each MPI."),
]
Prk = Annotated[
    str | None, Option(metavar="DIR", help="A built tree of the Parallel Research Kernels.")
]
Update = Annotated[
    Path | None, Option(metavar="PAGE", help="Put the tables between this page's markers.")
]


def bench(
    osu: Osu = None,
    prk: Prk = None,
    update: Update = None,
    stacks: options.Stacks = None,
    launches: options.Launches = None,
    seed: options.Seed = None,
    out: options.Out = None,
    offline: options.Offline = False,
) -> None:
    """Measure ours beside FFTW, OSU, the Parallel Research Kernels and the project's targets."""
    if update:
        page.surroundings(update)
    if machine.allowed_cpus() < workload.RANKS:
        raise Refused("bench pins two ranks, and only one CPU is allowed here. Use `run` instead.")
    planner, study, _ = options.read_request(
        ["rate"], (), stacks=stacks or None, launches=launches, seed=seed
    )
    settings = study.model_copy(update={"cases": (), "description": "pgasbench bench"})
    found = survey(planner, settings.stacks, offline=offline, say=say)
    usable = tuple(each for each in found.usable if each.stack.shared_memory)
    if not usable:
        raise Refused("bench needs a stack with shared memory; see `pgasbench doctor`.")
    folder = out or runner.default_folder()
    work = rounds.Bench(planner, Survey(usable, found.unusable), settings, folder, say, warn)
    outside = [*peers.find_osu(osu or (), usable), *peers.find_prk(prk, usable)]
    try:
        tables, failed = _measure(work, outside)
        (folder / page.TABLE_FILE).write_text(tables, encoding="utf-8")
        print(tables)
        say(f"Tables  {folder / page.TABLE_FILE}")
        if update and failed:
            warn(f"A case failed, so {update} is left as it was.")
        elif update:
            page.splice(update, tables)
    except KeyboardInterrupt:
        complain(f"Interrupted. The finished samples are kept in {folder}")
        raise Exit(INTERRUPTED) from None
    except OSError as error:
        complain(f"The bench cannot go on: {error}. The finished samples are kept in {folder}")
        raise Exit(1) from None
    if failed:
        raise Exit(1)


def _measure(work: rounds.Bench, outside: list[peers.Peer | peers.Absent]) -> tuple[str, bool]:
    """Return the tables, and whether any of our cases failed."""
    worker = work.begin()
    redact = Redactor(each.stack for each in work.stacks.usable)
    with tempfile.TemporaryDirectory(prefix="pgasbench-") as scratch:
        say("Building the baselines")
        everyone = [*outside, *peers.build_baselines(work.stacks.usable, Path(scratch))]
        absent = [
            peers.Absent(peer=each.peer, reason=redact(each.reason))
            for each in everyone
            if isinstance(each, peers.Absent)
        ]
        rounds.append(work.folder / rounds.ABSENT_FILE, dict.fromkeys(absent))
        present = [each for each in everyone if isinstance(each, peers.Peer)]
        samples = work.rounds(worker, work.heats(), present, Path(scratch))
    footprints = work.weigh()
    run = read_run(work.folder)
    found = Evidence(gather([run]), samples, absent)
    failed = bool(work.failures) or any(each.case.status in FAILURES for each in found.outcomes)
    return page.render(run.info, work.settings.rounds, found, footprints), failed


COMMANDS = {"bench": bench}
