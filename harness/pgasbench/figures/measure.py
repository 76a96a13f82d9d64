"""Make a figure's run: choose its stacks, and add the drop-in where the figure has one."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pgasbench.figures.catalog import Experiment
from pgasbench.figures.points import DROPIN_SUFFIX
from pgasbench.launch.choice import survey
from pgasbench.launch.probe import Usable
from pgasbench.results.store import RunWriter, require_free
from pgasbench.running import loop as runner
from pgasbench.running.schedule import assign, schedule
from pgasbench.running.studies import Observer, run_study
from pgasbench.stacks import fftw
from pgasbench.stacks.build import build_dropin
from pgasbench.stacks.discovery import discover
from pgasbench.stacks.launch_line import spans_nodes
from pgasbench.stacks.stack import Stack
from pgasbench.study.cases import Case, Planner, plan_cases
from pgasbench.study.room import require_room
from pgasbench.study.study import Study

MPI, PGAS = ("mpi",), ("shmem", "upcxx")


def measure(
    experiment: Experiment,
    study: Study,
    folder: Path,
    planner: Planner,
    observer: Observer,
    *,
    offline: bool = False,
) -> None:
    """Run the study on its own stacks, or else on one MPI and one PGAS stack."""
    require_free(folder)
    cases = plan_cases(study, planner)
    require_room(cases, study)
    if not study.stacks:
        chosen = tuple(_default_stacks(cases, planner, offline, observer.say))
        study = study.model_copy(update={"stacks": chosen})
    if experiment.dropin:
        _run_with_dropin(study, cases, folder, planner, observer, offline)
    else:
        run_study(study, folder, planner, observer, offline=offline)


def _default_stacks(
    cases: Sequence[Case], planner: Planner, offline: bool, say: Callable[[str], None]
) -> Iterator[str]:
    """Of each family that has a case, the first that works. Only that one is built."""
    several = any(case.nodes > 1 for case in cases)

    def handicaps(stack: Stack) -> tuple[bool, ...]:
        lacks_fft = cases[0].pattern == "fft" and "-lfftw3_mpi" not in fftw.options_for(stack)[1]
        slow_link = bool(stack.tcp_only) or stack.transport == "udp" or not stack.shared_memory
        return lacks_fft, slow_link, bool(stack.marks), stack.runtime == "shmem"

    found = [stack for stack in discover() if spans_nodes(stack) or not several]
    for family in (MPI, PGAS):
        if not any(runtime in case.runtimes for case in cases for runtime in family):
            continue
        candidates = sorted((stack for stack in found if stack.runtime in family), key=handicaps)
        # With no name, the survey falls back on the runtimes that pgasbench can install.
        for names in (*([stack.name] for stack in candidates), []):
            usable = survey(planner, names, family, offline=offline, say=say).usable
            if able := [
                each.stack.name for each in usable if spans_nodes(each.stack) or not several
            ]:
                yield able[0]
                break


def _run_with_dropin(
    study: Study,
    cases: Sequence[Case],
    folder: Path,
    planner: Planner,
    observer: Observer,
    offline: bool,
) -> None:
    """A preloaded MPI is one more stack in the same rounds, so that its launches pair up."""
    found = survey(planner, study.stacks, offline=offline, say=observer.say)
    twins = [_preloaded(each) for each in found.usable if each.stack.runtime == "mpi"]
    collectives = [case for case in cases if case.variant == "alltoallv"]
    one_round = [*assign(study, cases, found.usable), *assign(study, collectives, twins)]
    found = replace(found, usable=(*found.usable, *twins))
    runner.require_launches(study, one_round, found)
    writer = RunWriter.create(
        folder, runner.describe_run(study, one_round, found, planner.patterns)
    )
    worker = runner.Runner(writer, observer.count, observer.warn)
    samples = study.rounds * sum(len(launch.cases) for launch in one_round)
    with writer.exclusive(), observer.sitting(folder, samples):
        for launch in schedule(one_round, study.rounds, study.seed):
            observer.begin(launch)
            worker.run(launch)


def _preloaded(usable: Usable) -> Usable:
    library, own = build_dropin(usable.stack), usable.stack.environment

    def prepend(variable: str, first: object) -> str:
        return ":".join(filter(None, [str(first), own.get(variable, os.environ.get(variable))]))

    environment = own | {
        # LD_PRELOAD splits at spaces, and the search path does not.
        "LD_LIBRARY_PATH": prepend("LD_LIBRARY_PATH", library.parent),
        "LD_PRELOAD": prepend("LD_PRELOAD", library.name),
        "PGASBENCH_ALLTOALL_REPORT": "1",  # so that the log shows how many calls it served
    }
    name = usable.stack.name + DROPIN_SUFFIX
    stack = usable.stack.model_copy(update={"name": name, "environment": environment})
    info = usable.info.model_copy(update={"name": name, "environment": stack.shown_environment})
    return Usable(stack, usable.binary, info)
