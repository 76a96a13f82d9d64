"""Take a program through the strict layer's schedules, with one launch for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgasbench.base.causes import cause_of_crash, printable
from pgasbench.base.errors import Refused
from pgasbench.launch.launch import local_job
from pgasbench.launch.shared_memory import require_shared_files
from pgasbench.launch.supervision import MOST_OUTPUT_MIB, OUTPUT_FILE, run_foreign
from pgasbench.races.records import EVENTS_FILE, MOST_LINES, UNMODELLED, LaunchRecords
from pgasbench.races.result import RaceResult, findings_in
from pgasbench.stacks.stack import Stack

RANKS = 4
MOST_RANKS = 64
SECONDS = 60
HEAP_BYTES = 64 << 20
MOST_OUTPUT_BYTES = 1 << 16
SCRATCH = "scratch"
LIMITS_FILE = "limits"
"""If the folder in which the ranks start has this file, they limit their memory and files."""
OWN_FAILURES = {"exit", "assertion", "crash"}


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


def try_program(stack: Stack, program: Path, trial: Trial) -> RaceResult:
    """Run one schedule after another, until one has a finding or all have passed."""
    if not 1 <= trial.ranks <= MOST_RANKS:
        raise Refused(f"The strict layer takes 1 to {MOST_RANKS} ranks. Give fewer with --ranks.")
    polled: set[str] = set()
    launches = [_launch_schedule(stack, program, trial, 0, polled)]
    while not _why_unjudged(launches[-1]) and _needs_another(launches, trial):
        launches.append(_launch_schedule(stack, program, trial, len(launches), polled))

    other_cause = _cause_other_than_a_race(stack, trial, launches)
    reason = _why_unjudged(launches[-1])
    if reason:  # The schedules that could show a load to be polling will not run, so accuse none.
        for launch in launches:
            polled.update(key for raw in launch.findings for key in raw.unless_polled)
    found = findings_in(schedule for launch in launches for schedule in launch.schedules)
    findings = [finding for finding in found if finding.kind != UNMODELLED]
    unmodelled = len(findings) < len(found)
    if other_cause:
        reason, findings = f"{findings[0].message} {other_cause}", []

    result = RaceResult(
        stack=stack.name,
        ranks=trial.ranks,
        seed=trial.seed,
        status="ok",
        findings=tuple(findings),
        reason=reason,
        unmodelled=unmodelled,
        launches=launches,
    )
    if findings:
        return result.but(status="wrong")
    return result.but(status="refused") if reason else result


def _needs_another(launches: Sequence[LaunchRecords], trial: Trial) -> bool:
    findings = [raw for launch in launches for raw in launch.findings]
    sweep = launches[-1].sweep
    wanted = trial.schedules or sweep
    if any(raw.unless_polled for raw in findings):
        # The load may yet be seen to poll, in the schedule in which its writer lags.
        return len(launches) < max(wanted, sweep)
    if findings and not _always_exits(launches):
        return False
    return len(launches) < wanted


def _always_exits(launches: Sequence[LaunchRecords]) -> bool:
    """Whether each launch exited with an error, and nothing else was found."""
    return all({raw.kind for raw in launch.findings} == {"exit"} for launch in launches)


def _cause_other_than_a_race(stack: Stack, trial: Trial, launches: Sequence[LaunchRecords]) -> str:
    """Why the program's own failure is no matter of synchronization, if that can be shown."""
    if _always_exits(launches):
        return (
            "It fails under every schedule, with no race to explain that. Check --ranks, and "
            "its arguments after --."
        )
    first = launches[0]
    kinds = {raw.kind for launch in launches for raw in launch.findings}
    if not kinds or not kinds <= OWN_FAILURES or first.findings:
        return ""
    again = _launch_schedule(stack, first.program, trial, 0, first.polled)
    if again.findings:
        return (
            "A schedule that passed now fails too, so the cause is elsewhere: does an earlier "
            "launch leave a file behind?"
        )
    return ""


def _why_unjudged(launch: LaunchRecords) -> str:
    kinds = {raw.kind for raw in launch.findings}
    if UNMODELLED in kinds:
        return next(f.message for f in findings_in(launch.schedules) if f.kind == UNMODELLED)
    if launch.flooded:
        return f"The program did not end: {launch.trouble}. Make it print less."
    if launch.expired:
        return f"The program did not end: {launch.trouble}. Make it smaller, or raise --timeout."
    if launch.trouble and not kinds:
        return f"The program did not run: {launch.trouble}."
    if not launch.sweep and kinds <= {"exit"}:
        return "The program ended before it had started its runtime. Its arguments follow --."
    return ""


def _launch_schedule(
    stack: Stack, program: Path, trial: Trial, number: int, polled: set[str]
) -> LaunchRecords:
    """strict/program.cpp reads the file `request`."""
    folder = SCRATCH if trial.contained else Path.cwd()
    words = [trial.seed, number, int(trial.coherent), folder, *trial.arguments]
    request = "".join(f"{word}\0" for word in words)
    files = {"request": request, "input": trial.input, f"{SCRATCH}/.keep": ""}
    return launch_program(stack, [str(program)], trial, files, polled)


def launch_program(
    stack: Stack,
    command: Sequence[str],
    trial: Trial,
    files: Mapping[str, str] | None = None,
    polled: set[str] | None = None,
) -> LaunchRecords:
    """Launch once, on this host, in a folder with these files."""
    require_shared_files("The strict layer")
    records = LaunchRecords(Path(command[0]), stack.runtime, set() if polled is None else polled)

    def read_output(folder: Path) -> None:
        with (folder / OUTPUT_FILE).open(encoding="utf-8", errors="replace") as file:
            records.output = file.read(MOST_OUTPUT_BYTES).splitlines()[:MOST_LINES]

    given = {OUTPUT_FILE: "", **(files or {})}
    if trial.events:
        given[EVENTS_FILE] = ""
    if trial.contained:
        given[LIMITS_FILE] = ""
    job = local_job(trial.ranks, HEAP_BYTES)
    _, process = run_foreign(
        stack, job, command, trial.seconds, records.read_line, files=given, on_end=read_output
    )
    if any(schedule.ranks not in (0, trial.ranks) for schedule in records.schedules):
        records.schedules.clear()
        records.trouble = "the ranks started as separate jobs: the launcher is not this library's"
    elif process.flooded:
        records.flooded = True
        records.trouble = f"it printed more than {MOST_OUTPUT_MIB} MiB, and was stopped"
    elif process.expired:
        records.expired = True
        records.trouble = f"it hung, and was stopped after {trial.seconds:g} s"
    elif process.exit_status != 0 and not records.notes["ended"]:
        cause = cause_of_crash([*records.output, *records.other_lines])
        records.trouble = f"it ended with status {process.exit_status}: {cause}"
    return records


def shown_output(output: Sequence[str], most: int) -> list[str]:
    """The start of what a program printed, made safe for a terminal."""
    lines = [printable(line) for line in output[:most]]
    return [*lines, "..."] if len(output) > most else lines
