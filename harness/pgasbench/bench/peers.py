"""The programs that ours are measured against: how to get them and read their output."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pgasbench.base.errors import Refused
from pgasbench.base.paths import kernel_tree
from pgasbench.bench import workload
from pgasbench.launch.probe import Usable
from pgasbench.launch.watch import parse_record
from pgasbench.results.records import Record
from pgasbench.stacks import fftw
from pgasbench.stacks.compiling import DoesNotCompile, compile_in
from pgasbench.stacks.stack import Stack

MATRIX_BYTES = workload.ORDER**2 * workload.COMPLEX_BYTES
BASELINES = {
    "copy": MATRIX_BYTES // workload.RANKS,
    "shift": workload.PARTICLES,
    "fftw": workload.ORDER,
}
"""The programs in bench/, each with its argument."""

PRK_MODELS = ("MPI1", "MPIRMA", "SHMEM")
PRK_ORDER = math.isqrt(MATRIX_BYTES // 8) // workload.RANKS * workload.RANKS
"""A matrix of doubles with the bytes of ours, which is complex."""
PRK_STEPS = 5
PRK_TILE = 32
"""Their default, which MPIRMA wants to be given."""

BALE_MODELS = {"AGP": 1, "Exstack": 2, "Exstack2": 4, "Conveyor": 8}
"""The versions of bale's histo, each with its bit in the program's mask."""

RUNTIME_LIBRARY = re.compile(r"^\s*lib(?:mpi|mpich|oshmem|sma)\.so\S* => (/.*) \(0x", re.MULTILINE)
NUMBER = r"(\d+\.?\d*(?:e[-+]?\d+)?)"


@dataclass(frozen=True)
class Peer:
    """Another program on one of our stacks."""

    name: str
    stack: Stack
    program: Path
    arguments: tuple[str, ...]
    read: Callable[[str], float | None]
    """Finds the seconds per step in the program's output."""
    shared_bytes: int = 0
    no_result: str = "its output holds no valid result"


class Absent(Record):
    """A peer that cannot run here."""

    peer: str
    reason: str


def read_baseline(output: str) -> float | None:
    """The time in a baseline's one record. Two mean that the ranks ran as separate jobs."""
    records = filter(None, map(parse_record, output.splitlines()))
    times = [float(record["seconds"]) for record in records if record["record"] == "baseline"]
    return times[0] if len(times) == 1 and times[0] > 0 else None


def read_prk(output: str) -> float | None:
    validated = "Solution validates" in output
    return only_number(rf"Avg time \(s\): {NUMBER}", output) if validated else None


def read_bale(model: str, output: str) -> float | None:
    return None if "FAILED" in output else only_number(rf"^\s*{model}:\s+{NUMBER} seconds", output)


def only_number(pattern: str, output: str) -> float | None:
    """The one number that a job prints. Two mean that the ranks ran as separate jobs."""
    found = re.findall(pattern, output, re.MULTILINE)
    if len(found) != 1 or float(found[0]) == 0:
        return None
    return float(found[0])


def prk_name(model: str) -> str:
    return f"prk-{model}"


def bale_name(model: str) -> str:
    return f"histo-{model}"


def linked_alike(program: Path, usable: Usable) -> bool:
    """Whether a program loads the very runtime libraries that the stack's own binary does."""

    def libraries(binary: Path) -> set[Path]:
        listing = usable.stack.shell.ask("ldd", binary)
        return {Path(path).resolve() for path in RUNTIME_LIBRARY.findall(listing)}

    theirs = libraries(program)
    return bool(theirs) and theirs == libraries(usable.binary)


def build_baselines(stacks: Sequence[Usable], folder: Path) -> Iterator[Peer | Absent]:
    """Compile each baseline with every MPI that it works with."""
    mpis = [usable.stack for usable in stacks if usable.stack.runtime == "mpi"]
    for name, size in BASELINES.items():
        faults = []
        for stack in mpis:
            program = folder / f"{name}-{stack.name}"
            if fault := _compile(name, stack, program):
                faults.append(f"{stack.name}: {fault}")
            else:
                yield Peer(name, stack, program, (str(size),), read_baseline)
        if len(faults) == len(mpis):
            reason = f"{'; '.join(faults)}." if faults else "no MPI is usable."
            if name == "fftw":
                reason += " Install FFTW for one of these MPIs (libfftw3-mpi-dev)."
            yield Absent(peer=name, reason=reason)


def _compile(name: str, stack: Stack, program: Path) -> str:
    """Return what went wrong, or nothing."""
    if name == "fftw":
        stack = fftw.added_to(stack)
        if fftw.HAS_MPI not in stack.flags:
            return "no FFTW that was built for this MPI is found"
    source = kernel_tree() / "bench" / f"{name}.cpp"
    options = ["-std=c++17", "-O3", "-march=native"]
    try:
        compile_in(program.parent, stack, [*options, source, "-o", program.name])
    except DoesNotCompile as failure:
        return str(failure)
    return ""


def find_program(folder: Path, name: str) -> Path | None:
    return next((path for path in sorted(folder.rglob(name)) if path.is_file()), None)


def find_prk(tree: str | None, stacks: Sequence[Usable]) -> Iterator[Peer | Absent]:
    """The transposes that are built in a tree of the Parallel Research Kernels."""
    folder = None if tree is None else named_folder("--prk", tree)
    for model in PRK_MODELS:
        name, place = prk_name(model), Path(model, "Transpose", "transpose")
        if folder is None:
            yield Absent(peer=name, reason="no tree was named (--prk)")
        elif not (folder / place).is_file():
            yield Absent(peer=name, reason=f"{place} is not built in the tree")
        elif fitting := [usable for usable in stacks if linked_alike(folder / place, usable)]:
            arguments = (str(PRK_STEPS), str(PRK_ORDER), str(PRK_TILE))
            yield Peer(name, fitting[0].stack, folder / place, arguments, read_prk, MATRIX_BYTES)
        else:
            yield Absent(peer=name, reason="it is linked to the library of no stack in use")


def find_bale(install: str | None, stacks: Sequence[Usable]) -> Iterator[Peer | Absent]:
    """The versions of histo in an install of bale, on the OpenSHMEM that it was built for."""
    if install is None:
        reason = "no install was named (--bale)"
        yield from (Absent(peer=bale_name(model), reason=reason) for model in BALE_MODELS)
        return
    folder = named_folder("--bale", install)
    if not (program := find_program(folder, "histo")):
        raise Refused(f"There is no histo under {folder}. Give --bale the prefix of an install.")
    fitting = [
        usable.stack
        for usable in stacks
        if usable.stack.runtime == "shmem" and linked_alike(program, usable)
    ]
    if not fitting:
        raise Refused(
            f"{program} is not linked to the library of any OpenSHMEM stack in use, so a ratio "
            "would compare two libraries. Name an install built with such a stack's own oshcc."
        )
    sizes = workload.UPDATES.setting
    for model, bit in BALE_MODELS.items():
        arguments = f"-n {sizes['updates']} -T {sizes['table']} -c {workload.RANKS} -M {bit}"
        read = partial(read_bale, model)
        yield Peer(bale_name(model), fitting[0], program, tuple(arguments.split()), read)


def named_folder(option: str, text: str) -> Path:
    folder = Path(text).expanduser().absolute()
    if not text or not folder.is_dir():
        raise Refused(f"{option}: there is no folder {text!r}. Name the one that holds the build.")
    return folder
