"""`pgasbench run`."""

import typer

from pgasbench import machine, runner
from pgasbench.cases import require_room
from pgasbench.cli import options
from pgasbench.cli.output import complain, say, warn
from pgasbench.cli.progress import RunProgress
from pgasbench.cli.report import report
from pgasbench.schedule import assign, schedule
from pgasbench.store import RunWriter
from pgasbench.survey import survey

INTERRUPTED = 130


def run(
    what: options.What = None,
    stacks: options.Stacks = None,
    variants: options.Variants = None,
    ranks: options.Ranks = None,
    nodes: options.Nodes = None,
    ppn: options.Ppn = None,
    hosts: options.Hosts = None,
    bind: options.Bind = None,
    assignments: options.Assignments = None,
    launches: options.Launches = None,
    check_only: options.CheckOnly = False,
    timeout: options.Timeout = None,
    seed: options.Seed = None,
    out: options.Out = None,
    offline: options.Offline = False,
    config: options.Config = None,
) -> None:
    """Check and time cases on every usable stack, then compare them and draw the plots."""
    planner, study, cases = options.read_request(
        what,
        assignments,
        stacks=stacks or None,
        variants=variants,
        ranks=ranks,
        nodes=nodes,
        ppn=ppn,
        hosts=hosts,
        bind=bind,
        launches=launches,
        check_only=check_only or None,
        timeout=timeout,
        seed=seed,
    )
    require_room(cases, study.ppn, machine.memory_bytes())
    runtimes = {runtime for case in cases for runtime in case.runtimes}
    found = survey(planner, study.stacks, runtimes, offline=offline, say=say)
    one_round = assign(study, cases, found.usable)
    runner.require_launches(study, one_round, found)

    info = runner.describe_run(study, one_round, found, planner.patterns)
    writer = RunWriter.create(out or runner.default_folder(), info)
    progress = RunProgress(study.rounds * sum(len(launch.cases) for launch in one_round))
    worker = runner.Runner(writer, progress.count, warn)
    kept = f"The finished samples are kept; see them with: pgasbench report {writer.folder}"
    try:
        with progress.bar:
            for launch in schedule(one_round, study.rounds, study.seed):
                progress.begin(launch)
                worker.run(launch)
    except KeyboardInterrupt:
        complain(f"Interrupted. {kept}")
        raise typer.Exit(INTERRUPTED) from None
    except OSError as error:
        complain(f"The run cannot go on: {error}. {kept}")
        raise typer.Exit(1) from None
    report([writer.folder])


COMMANDS = {"run": run}
