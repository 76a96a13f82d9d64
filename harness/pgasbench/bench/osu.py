"""The OSU Micro-Benchmarks: which of them does what one of our cases does, and where they are."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from more_itertools import unique_everseen

from pgasbench.base.errors import Refused, require_known
from pgasbench.bench import workload
from pgasbench.bench.peers import (
    NUMBER,
    Absent,
    Peer,
    find_program,
    linked_alike,
    named_folder,
    only_number,
)
from pgasbench.bench.workload import BenchProblem
from pgasbench.launch.probe import Usable
from pgasbench.stacks.stack import Stack

RATE_STEPS = {8: 5000, 65536: 100}
"""OSU's own counts would time well under a millisecond at 8 bytes."""
LATENCY_STEPS = "-i 20000 -x 2000"
TWO_DIGITS = r"((?!0\.0*\d\b)\d+\.\d+)"
NO_LATENCY = "it printed no time of two digits; build it with CFLAGS=-DFLOAT_PRECISION=4"


@dataclass(frozen=True)
class Counterpart:
    """An OSU program that does what one of our variants does on one problem."""

    runtime: str
    problem: BenchProblem
    variant: str
    name: str
    command: str
    """The program, with the options that choose what it does."""
    counts: str
    """Its options for message sizes and repetitions."""
    read: Callable[[str], float | None]

    @property
    def program(self) -> str:
        return self.command.split()[0]


def read_bandwidth(size: int, output: str) -> float | None:
    """OSU prints the MB/s of both directions together; a step is a window each way."""
    rate = only_number(rf"^{size}\s+{NUMBER}\s*$", output)
    return None if rate is None else 2 * workload.WINDOW * size / (rate * 1e6)


def read_latency(row: str, in_a_step: int, output: str) -> float | None:
    """`row` matches what stands before the time, and a step takes `in_a_step` such times."""
    microseconds = only_number(rf"^{row} +{TWO_DIGITS} *$", output)
    return None if microseconds is None else in_a_step * microseconds * 1e-6


def _rate(variant: str, command: str, size: int) -> Counterpart:
    steps = RATE_STEPS[size]
    counts = f"-m {size}:{size} -W {workload.WINDOW} -i {steps} -x {steps // 10}"
    name, read = f"{command.split()[0]}-{size}", partial(read_bandwidth, size)
    return Counterpart("mpi", workload.RATES[size], variant, name, command, counts, read)


def _latency(runtime: str, variant: str, command: str, counts: str, row: str) -> Counterpart:
    """For messages OSU prints half a round trip, and our step is a whole one."""
    read = partial(read_latency, row, 2 if variant == "two-sided" else 1)
    name = command.split()[0]
    return Counterpart(runtime, workload.LATENCY, variant, name, command, counts, read)


COUNTERPARTS = (
    *(_rate("two-sided", "osu_bibw -b multiple", size) for size in RATE_STEPS),
    *(_rate("put-fence", "osu_put_bibw -s fence", size) for size in RATE_STEPS),
    _latency("mpi", "two-sided", "osu_latency", f"-m 8:8 {LATENCY_STEPS}", "8"),
    _latency("mpi", "put", "osu_put_latency -s flush", f"-m 8:8 {LATENCY_STEPS}", "8"),
    _latency("mpi", "get", "osu_get_latency -s flush_local", f"-m 8:8 {LATENCY_STEPS}", "8"),
    _latency("mpi", "fetch-add", "osu_fop_latency -s flush", LATENCY_STEPS, r"\d"),
    _latency("mpi", "barrier", "osu_barrier", LATENCY_STEPS, ""),
    _latency("mpi", "allreduce", "osu_allreduce", f"-m 8:8 {LATENCY_STEPS}", "8"),
    _latency("shmem", "put", "osu_oshm_put heap", "", "8"),
    _latency("shmem", "get", "osu_oshm_get heap", "", "8"),
    _latency("shmem", "fetch-add", "osu_oshm_atomics heap", "", r"shmem_longlong_fadd +\S+"),
    _latency("shmem", "barrier", "osu_oshm_barrier", "-i 20000", ""),
    _latency("shmem", "allreduce", "osu_oshm_reduce", "-m 8 -i 20000", "8"),
)
OSU_RUNTIMES = {counterpart.runtime for counterpart in COUNTERPARTS}


def find_osu(installs: Sequence[str], stacks: Sequence[Usable]) -> Iterator[Peer | Absent]:
    """OSU's programs, from installs written as DIR or STACK=DIR: at most one for each stack."""
    stacks = [usable for usable in stacks if usable.stack.runtime in OSU_RUNTIMES]
    folders: dict[str, Path] = {}
    for install in installs:
        for owner, folder in _owners(install, stacks):
            if owner in folders:
                raise Refused(f"--osu names two installs for {owner}. Keep one.")
            folders[owner] = folder
    for usable in stacks:
        for counterpart in COUNTERPARTS:
            if counterpart.runtime == usable.stack.runtime:
                yield _as_peer(counterpart, usable.stack, folders.get(usable.stack.name))


def _as_peer(counterpart: Counterpart, stack: Stack, install: Path | None) -> Peer | Absent:
    name = counterpart.name
    if install is None:
        return Absent(peer=name, reason="no install was named for this library (--osu)")
    program = find_program(install, counterpart.program)
    if program is None:
        return Absent(peer=name, reason="the install lacks it")
    _, *options = counterpart.command.split()
    peer = Peer(name, stack, program, (*options, *counterpart.counts.split()), counterpart.read)
    return replace(peer, no_result=NO_LATENCY) if counterpart.problem is workload.LATENCY else peer


def _owners(install: str, stacks: Sequence[Usable]) -> Iterator[tuple[str, Path]]:
    """The stack of each runtime whose library an install's programs load."""
    name, equals, rest = install.partition("=")
    named = bool(equals) and "/" not in name
    if named:
        require_known("stack", [name], (usable.stack.name for usable in stacks), "in --osu")
    folder = named_folder("--osu", rest if named else install)
    programs = defaultdict(set)
    for counterpart in COUNTERPARTS:
        if program := find_program(folder, counterpart.program):
            programs[counterpart.runtime].add(program)
    if not programs:
        raise Refused(
            f"There is no osu_bibw or osu_oshm_put under {folder}. "
            "Give --osu the prefix of an install."
        )
    fitting = [
        usable.stack
        for usable in stacks
        if usable.stack.runtime in programs
        and (not named or usable.stack.name == name)
        and all(linked_alike(program, usable) for program in programs[usable.stack.runtime])
    ]
    if not fitting:
        raise Refused(
            f"The OSU benchmarks in {folder} are not linked to the library of "
            f"{name if named else 'any stack in use'}, so a ratio would compare two "
            "libraries. Name an install that was built with the stack's own mpicc or oshcc."
        )
    for stack in unique_everseen(fitting, lambda stack: stack.runtime):
        yield stack.name, folder
