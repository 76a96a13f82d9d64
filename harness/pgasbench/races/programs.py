"""Take a user's own program through the strict layer's schedules, one launch for each."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Literal

from more_itertools import unique_everseen

from pgasbench.base.errors import Refused, refusing
from pgasbench.base.files import require_usable_cache
from pgasbench.base.paths import cache_folder
from pgasbench.races import building
from pgasbench.races.hints import Finding
from pgasbench.races.records import UNMODELLED, Records, Schedule, launch_strict
from pgasbench.stacks import compiling
from pgasbench.stacks.build import build_strict
from pgasbench.stacks.compiling import DoesNotCompile
from pgasbench.stacks.stack import Stack

RANKS = 4
MOST_RANKS = 64
SECONDS = 60
SCRATCH = "scratch"
COMMENTS = re.compile(rb'"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/', re.DOTALL)
NOT_IN_INTERFACE = re.compile(
    r"\W(\w+)\W (?:is not a member of|in namespace) \Wstrict_upcxx|strict_upcxx::(\w+)\W has not"
)
DEFERS = re.compile(rb"#\s*define\s+UPCXX_DEFER_COMPLETION\s+1\b")
OWN_FAILURES = {"exit", "assertion", "crash"}
INPUT_NAMES = {"stdin", "scanf", "__isoc99_scanf", "__isoc23_scanf", "getchar", "_ZSt3cin"}
SIGNS = {"upcxx": rb"\bupcxx\b", "shmem": rb"\bshmem(_|\.h)", "mpi": rb"\bMPI_|\bmpi\.h"}
"""In this order, since a program of a PGAS runtime may call MPI too."""


@dataclass(frozen=True)
class Trial:
    """How a program is to be run."""

    ranks: int = RANKS
    seed: int = 1
    arguments: Sequence[str] = ()
    schedules: int | None = None
    """None for all that the layer has."""
    seconds: float = SECONDS
    input: str = ""
    events: bool = False
    coherent: bool = False
    """Whether stores and landed transfers are seen with no call to synchronize the memory."""
    contained: bool = False
    """Whether it runs in a scratch folder and with limits, and not in the user's folder."""


@dataclass
class Outcome:
    launches: list[Records] = field(default_factory=list)
    reason: str = ""
    """Why there is no verdict."""
    excused: bool = False

    @property
    def schedules(self) -> list[Schedule]:
        return [each for launch in self.launches for each in launch.schedules]

    @property
    def faults(self) -> list[tuple[Finding, Schedule]]:
        """Each mistake once, with the first schedule that shows it."""
        found = ((f, each) for each in self.schedules for f in each.findings if not self.excused)
        kept = (pair for pair in found if pair[0].kind != UNMODELLED)
        return list(unique_everseen(kept, lambda pair: pair[0].fault))

    def excuse(self, why: str) -> None:
        """The program's failure is no matter of synchronization."""
        self.reason, self.excused = f"{self.faults[0][0].message} {why}", True

    @property
    def status(self) -> Literal["ok", "wrong", "refused"]:
        return "wrong" if self.faults else "refused" if self.reason else "ok"

    @property
    def shown(self) -> Records:
        """The launch that says most."""
        failing = (x for x in self.launches if x.has_findings)
        return next(failing, self.launches[-1 if self.reason else 0])


def without_comments(code: bytes) -> bytes:
    """And without the text of its strings."""
    return COMMENTS.sub(b" ", code)


def runtime_of(sources: Sequence[Path]) -> str | None:
    texts = []
    for path in sources:
        with refusing(f"read {path}", "Check the path."):
            texts.append(without_comments(path.read_bytes()))
    return next((name for name, sign in SIGNS.items() if re.search(sign, b" ".join(texts))), None)


@contextmanager
def built(sources: Sequence[Path], stack: Stack, flags: Sequence[str] = ()) -> Iterator[Path]:
    """Sources are compiled where they are, to find their headers. Nothing is left there."""
    require_usable_cache()
    if not os.access(Path.cwd(), os.X_OK):
        raise Refused(f"The program is built and run in {Path.cwd()}, which is closed. Leave it.")
    layer = build_strict(stack, target="layer")
    with tempfile.TemporaryDirectory(prefix="program-", dir=cache_folder()) as name:
        folder, objects = Path(name), [f"{number}.o" for number in range(len(sources))]
        try:
            for source, made in zip(sources, objects, strict=True):
                options = [*building.language_flags(source.name, stack), *flags]
                if DEFERS.search(without_comments(source.read_bytes())):
                    options.append("-DUPCXX_DEFER_COMPLETION=1")  # the layer is read before it
                options += [*building.WATCHING_FLAGS, "-c", f"./{os.path.relpath(source)}"]
                compiling.compile_in(Path.cwd(), stack, [*options, "-o", folder / made])
            program = building.link_watched(stack, folder, objects, layer, _from_anywhere(flags))
        except DoesNotCompile as failure:
            cause = _own_fault(failure, sources, stack, flags, folder)
            raise DoesNotCompile(
                f"{sources[0]} does not compile on {stack.name}: {cause}. "
                "If it needs more sources, name them too; options go in --flags '-DN=8 -Iinclude'."
            ) from failure
        yield program


def _own_fault(
    failure: DoesNotCompile, sources: Sequence[Path], stack: Stack, flags: Sequence[str], out: Path
) -> DoesNotCompile:
    """UPC++'s layer is a header, so the program is at fault only if it fails without it too."""
    if stack.runtime != "upcxx":
        return failure
    paths = [f"./{os.path.relpath(source)}" for source in sources]
    try:
        compiling.compile_in(Path.cwd(), stack, ["-std=c++17", *paths, *flags, "-o", out / "plain"])
    except DoesNotCompile as own:
        return own
    if lacked := NOT_IN_INTERFACE.search(str(failure)):
        raise Refused(f"The strict layer does not model upcxx::{lacked[1] or lacked[2]}.")
    raise Refused(
        f"{sources[0]} compiles with UPC++ {stack.version}, but not on the strict layer: "
        f"{failure}. That is a gap in pgasbench, and no fault of the program."
    )


def _from_anywhere(flags: Sequence[str]) -> list[str]:
    """The link runs in another folder."""

    def absolute(flag: str) -> str:
        option, path = ("-L", flag[2:]) if flag.startswith("-L") else ("", flag)
        return f"{option}{Path(path).absolute()}" if path and os.path.lexists(path) else flag

    return [absolute(flag) for flag in flags]


def reads_input(program: Path) -> bool:
    """As `built` leaves it."""
    return not INPUT_NAMES.isdisjoint(building.names_used(program.parent))


def try_program(stack: Stack, program: Path, trial: Trial) -> Outcome:
    """Stops at the first schedule with a finding that no other schedule can take back."""
    if not 1 <= trial.ranks <= MOST_RANKS:
        raise Refused(f"The strict layer takes 1 to {MOST_RANKS} ranks. Give fewer with --ranks.")
    outcome, polled = Outcome(), set[str]()
    launch = partial(_launch, stack, program, trial, polled)
    for number in count():
        outcome.launches.append(last := launch(number))
        outcome.reason = _why_unjudged(last)
        standing = [noted for each in outcome.schedules for noted in each.standing]
        kinds = {each.kind for each in standing}
        # One that always exits with an error, with nothing else amiss, may be refusing its input.
        refuses = kinds == {"exit"} and all(each.has_findings for each in outcome.launches)
        # A load may yet be seen to poll, in the schedule in which its writer lags.
        doubted = any(each.unless_polled for each in standing)
        is_last = number + 1 >= max(trial.schedules or last.sweep, last.sweep * doubted)
        if not (outcome.reason or is_last or (standing and not refuses and not doubted)):
            continue
        if outcome.reason:
            polled.update(key for each in standing for key in each.unless_polled)
        began_well = not outcome.launches[0].has_findings
        if refuses:
            outcome.excuse(
                "It fails under every schedule, with no race to explain that. Check --ranks, and "
                "its arguments after --."
            )
        elif kinds and kinds <= OWN_FAILURES and began_well and launch(0).has_findings:
            outcome.excuse(
                "A schedule that passed now fails too, so the cause is elsewhere: does an earlier "
                "launch leave a file behind?"
            )
        break
    return outcome


def _launch(stack: Stack, program: Path, trial: Trial, polled: set[str], number: int) -> Records:
    folder = SCRATCH if trial.contained else Path.cwd()
    words = [trial.seed, number, int(trial.coherent), folder, int(trial.contained)]
    request = "".join(f"{word}\0" for word in (*words, *trial.arguments))
    files = {"request": request, "input": trial.input, f"{SCRATCH}/.keep": ""}
    return launch_strict(
        stack,
        [str(program)],
        trial.ranks,
        trial.seconds,
        files=files,
        events=trial.events,
        polled=polled,
    )


def _why_unjudged(launch: Records) -> str:
    findings = [finding for each in launch.schedules for finding in each.findings]
    if refused := [each.message for each in findings if each.kind == UNMODELLED]:
        return refused[0]
    if launch.flooded:
        return f"The program did not end: {launch.trouble}. Make it print less."
    if launch.expired:
        return f"The program did not end: {launch.trouble}. Make it smaller, or raise --timeout."
    if launch.trouble and not findings:
        return f"The program did not run: {launch.trouble}."
    if not launch.sweep and all(each.kind == "exit" for each in findings):
        return "The program ended before it had started its runtime. Its arguments follow --."
    return ""
