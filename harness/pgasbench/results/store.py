"""Write and read a run folder. Everything else in it is derived from what is stored here."""

import json
import math
import os
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, TypeVar

from more_itertools import map_reduce
from pydantic import ValidationError

from pgasbench.base.errors import Refused, refusing
from pgasbench.base.files import lock, replace_text
from pgasbench.base.paths import numbered
from pgasbench.results.migration import migrate_info, migrate_sample
from pgasbench.results.outputs import require_room_for_report
from pgasbench.results.records import FORMAT, SAMPLE_METRICS, LaunchInfo, Record, RunInfo, Sample

INFO_FILE = "run.json"
SAMPLES_FILE = "samples.jsonl"
LAUNCHES_FILE = "launches.jsonl"
PRIMITIVES_FILE = "primitives.jsonl"
LOGS_FOLDER = "logs"
RESERVE_FILE = ".reserve"
RESERVE_BYTES = 2**16
LOG_END_BYTES = 2**20
REPAIR = "Repair or delete that line."
_SAMPLE_KEYS = set(Sample.model_fields)

AnyRecord = TypeVar("AnyRecord", bound=Record)


@dataclass(frozen=True)
class Gap:
    """What an unfinished run or submission lacks."""

    lack: str
    command: str = ""
    """The pgasbench command that finishes it, if there is one."""
    folder: Path = Path()

    def __str__(self) -> str:
        fix = f" Finish it with: pgasbench {self.command} {shlex.quote(str(self.folder))}"
        return f"Unfinished: {self.lack}{fix if self.command else ''}"

    def portable(self) -> "Gap":
        """Without an absolute path, for a page."""
        return replace(self, folder=Path(self.folder.name)) if self.folder.is_absolute() else self


@dataclass(frozen=True)
class Run:
    """A run folder's content."""

    folder: Path
    info: RunInfo
    samples: tuple[Sample, ...]
    warnings: tuple[str, ...] = ()
    primitives: tuple[Sample, ...] = ()
    """The single operations that were timed on each stack, to explain the samples."""
    gaps: tuple[Gap, ...] = ()

    @cached_property
    def stack_marks(self) -> dict[str, tuple[str, ...]]:
        """Each stack's marks, by its name."""
        return {stack.name: stack.marks for stack in self.info.stacks}


def gaps_of(runs: Iterable[Run]) -> list[Gap]:
    """Each once: a submission's jobs share theirs."""
    return list(dict.fromkeys(gap for run in runs for gap in run.gaps))


def warnings_of(runs: Sequence[Run]) -> Iterator[str]:
    """What the runs lack, then what they warn of, each after its folder."""
    yield from (f"{gap.folder}: {gap}" for gap in gaps_of(runs))
    yield from (f"{run.folder}: {warning}" for run in runs for warning in run.warnings)


def default_folder() -> Path:
    folders = (Path("results", name) for name in numbered(f"{datetime.now():%Y-%m-%d-%H%M}"))
    return next(folder for folder in folders if not folder.exists())


def is_run(folder: Path) -> bool:
    return os.path.isfile(folder / INFO_FILE)  # noqa: PTH113 (Path's raises for a closed folder)


def require_free(folder: Path) -> None:
    """Refuse a folder that holds a run, or a part of one."""
    if any(os.path.lexists(folder / name) for name in (INFO_FILE, SAMPLES_FILE)):
        raise _taken(folder)
    for path in (folder / LAUNCHES_FILE, folder / PRIMITIVES_FILE):
        if os.path.lexists(path):
            raise Refused(f"A run would add to {path}. Name another folder with --out.")
    if os.path.isdir(folder):  # noqa: PTH112 (as in is_run)
        require_room_for_report(folder)


def _taken(folder: Path) -> Refused:
    return Refused(
        f"{folder} already holds a run. Name another folder with --out, "
        f"or finish that run with: pgasbench resume {shlex.quote(str(folder))}"
    )


@dataclass(frozen=True)
class RunWriter:
    """Adds to a run so that whatever has been written survives the harness's death."""

    folder: Path

    @classmethod
    def create(cls, folder: Path, info: RunInfo) -> "RunWriter":
        """Start a run in a folder that holds none."""
        require_free(folder)
        writer = cls(folder)
        with refusing(f"write a run to {folder}", "Name another folder with --out."):
            (folder / LOGS_FOLDER).mkdir(parents=True, exist_ok=True)
            try:
                # Exclusive creation: of two runs that start at once, one gets the folder.
                (folder / SAMPLES_FILE).touch(exist_ok=False)
            except FileExistsError:
                raise _taken(folder) from None
            try:
                writer.update(info)
            except OSError:
                (folder / SAMPLES_FILE).unlink()  # or the folder would count as taken
                raise
        return writer

    def exclusive(self) -> BinaryIO:
        """Be the run's only writer."""
        with self.adding():
            try:
                return lock(self.folder / SAMPLES_FILE, wait=False)
            except BlockingIOError:
                raise Refused(
                    f"Another pgasbench is writing to {self.folder}. Wait until it has ended."
                ) from None

    @contextmanager
    def reserve(self) -> Iterator[None]:
        """Hold some room on the disk, for the samples that are under way when it fills."""
        with suppress(OSError):
            (self.folder / RESERVE_FILE).write_bytes(os.urandom(RESERVE_BYTES))  # incompressible
        try:
            yield
        finally:
            self.release_reserve()

    def release_reserve(self) -> None:
        with suppress(OSError):
            (self.folder / RESERVE_FILE).unlink()

    def mend(self, warn: Callable[[str], None]) -> None:
        """Make the files end in a whole line, so that more can follow."""
        with self.adding():
            (self.folder / LOGS_FOLDER).mkdir(exist_ok=True)
            for name in (SAMPLES_FILE, LAUNCHES_FILE, PRIMITIVES_FILE):
                with (self.folder / name).open("a+b") as file:
                    file.seek(0)
                    last = file.read().rpartition(b"\n")[2]
                    if _is_json(last):
                        file.write(b"\n")
                    elif last:
                        file.truncate(file.tell() - len(last))
                        warn(f"The last line of {name} is cut off and was dropped.")

    def adding(self) -> AbstractContextManager[None]:
        return refusing(f"add to the run in {self.folder}")

    def append(self, record: Sample | LaunchInfo, name: str = "") -> None:
        """Hand a line to the operating system: all of it, or none."""
        name = name or (SAMPLES_FILE if isinstance(record, Sample) else LAUNCHES_FILE)
        path = self.folder / name
        size = path.stat().st_size if path.exists() else 0
        try:
            with path.open("a", encoding="utf-8") as file:
                file.write(record.model_dump_json() + "\n")
        except OSError:
            with suppress(OSError):
                os.truncate(path, size)
            raise

    def update(self, info: RunInfo) -> None:
        replace_text(self.folder / INFO_FILE, info.model_dump_json(indent=2) + "\n")


def read_run(folder: Path) -> Run:
    """Read a run, or refuse with the file and line that is damaged."""
    if not is_run(folder) and os.path.lexists(folder / SAMPLES_FILE):
        raise Refused(
            f"{folder} is not a run: it has samples, but no {INFO_FILE}. Restore that file from a "
            "copy, or move the folder away."
        )
    if not is_run(folder):
        cause = f"it has no {INFO_FILE}" if folder.is_dir() else "there is no such folder"
        raise Refused(f"{folder} is not a run: {cause}. Name a folder that `pgasbench run` wrote.")
    info = migrate_info(_read_info(folder / INFO_FILE))
    samples, warnings = _read_lines(folder / SAMPLES_FILE, _parse_sample)
    launches, cut_off = _read_launches(folder)
    warnings += cut_off
    primitives, cut_off = _read_primitives(folder)
    warnings += cut_off
    logs = defaultdict(list)
    for launch in launches:
        for warning in launch.warnings:
            logs[warning].append(launch.log)
    for warning, (first, *others) in logs.items():
        more = f" and {len(others)} more" if others else ""
        warnings.append(f"{warning} ({first}{more})")
    gaps = tuple(_gaps(folder, info, samples))
    return Run(folder, info, tuple(samples), tuple(warnings), tuple(primitives), gaps)


def _gaps(folder: Path, info: RunInfo, samples: Sequence[Sample]) -> Iterator[Gap]:
    by_stack, short = map_reduce(samples, lambda sample: sample.stack), []
    for stack in info.stacks:
        own = by_stack.get(stack.name, [])
        due = stack.samples_due
        if not due and stack in info.resumable_stacks:  # it was stored without that count
            cases = max(len({sample.key for sample in own}), len(stack.launch_lines))
            rounds = info.study.get("launches") or len({x.round for x in own}) or 1
            due = cases * rounds if isinstance(rounds, int) else 0
        if len(own) < due:
            count = f"{len(own):,} of its {due:,}" if own else "none of its"
            short.append(f"{stack.name} has {count} samples")
    if short:
        yield Gap(f"{'; '.join(short)}.", "resume" if info.resumable_stacks else "", folder)


def read_primitives(folder: Path) -> tuple[Sample, ...]:
    return tuple(_read_primitives(folder)[0])


def _read_primitives(folder: Path) -> tuple[list[Sample], list[str]]:
    path = folder / PRIMITIVES_FILE
    return _read_lines(path, _parse_sample) if path.exists() else ([], [])


def read_launches(folder: Path) -> list[LaunchInfo]:
    """Where each launch ran. A later line about a launch replaces the earlier one."""
    return _read_launches(folder)[0]


def _read_launches(folder: Path) -> tuple[list[LaunchInfo], list[str]]:
    path = folder / LAUNCHES_FILE
    if not path.exists():
        return [], []
    launches, warnings = _read_lines(path, partial(_parse, LaunchInfo, fix=REPAIR))
    return list({launch.log: launch for launch in launches}.values()), warnings


def read_log(run: Run, name: str) -> str | None:
    """Return the end of a launch's output, or None if the run's folder does not hold it.

    A run may come from anywhere, so a name or a link that leads out of it is not followed.
    """
    try:
        path = (run.folder / name).resolve()
        if not (path.is_relative_to(run.folder.resolve()) and path.is_file()):
            return None
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - LOG_END_BYTES))
            return file.read().decode("utf-8", errors="replace")
    except (OSError, ValueError, RuntimeError):  # unreadable, a NUL in the name, a loop of links
        return None


def _read_info(path: Path) -> RunInfo:
    content = _read(path)
    try:
        document = json.loads(content.decode("utf-8", errors="replace"))
    except json.JSONDecodeError as error:
        raise Refused(
            f"{path}, line {error.lineno}: {error.msg}. Restore the file from a copy."
        ) from error
    except (ValueError, RecursionError) as error:
        raise Refused(f"{path} is not a run's JSON. Restore the file from a copy.") from error
    # The format is judged first, since a newer one may differ in any other key.
    found = document.get("format", FORMAT) if isinstance(document, dict) else FORMAT
    if found != FORMAT:
        writer = f" (from pgasbench {document['version']})" if "version" in document else ""
        newer = isinstance(found, int) and found > FORMAT
        raise Refused(
            f"{path} has format {found!r}{writer}, and this release reads format {FORMAT}. "
            + ("Upgrade pgasbench to read it." if newer else "Restore the file from a copy.")
        )
    return _parse(RunInfo, content, str(path), "Restore the file from a copy.")


def _read_lines(
    path: Path, parse: Callable[[bytes, str], AnyRecord]
) -> tuple[list[AnyRecord], list[str]]:
    lines = _read(path).split(b"\n")
    records, warnings = [], []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        if number == len(lines) and not _is_json(line):
            # No newline follows, so the writer was stopped in the middle of this line.
            warnings.append(f"{path.name}, line {number} is cut off and was left out.")
        else:
            records.append(parse(line, f"{path}, line {number}"))
    return records, warnings


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _parse_sample(line: bytes, place: str) -> Sample:
    sample = migrate_sample(_parse(Sample, line, place, REPAIR))
    require_times(sample, place)
    # pydantic keeps the set of given keys for each record, which is a third of a sample's memory.
    object.__setattr__(sample, "__pydantic_fields_set__", _SAMPLE_KEYS)
    return sample


def require_times(sample: Sample, place: str) -> None:
    if not all(0 < seconds < math.inf for seconds in sample.batches):
        raise Refused(f"{place}: batches: a time must be above zero and finite. {REPAIR}")
    for name in ("items", *SAMPLE_METRICS):
        if not 0 <= getattr(sample, name) < math.inf:
            raise Refused(f"{place}: {name}: must be finite and not negative. {REPAIR}")
    if not all(0 <= seconds < math.inf for seconds in sample.phases.values()):
        raise Refused(f"{place}: phases: a time must be finite and not negative. {REPAIR}")
    if not 0 < sample.phase_scale < math.inf:
        raise Refused(f"{place}: phase_scale: must be above zero and finite. {REPAIR}")
    if min(sample.ranks, sample.nodes, sample.layout.nodes) < 1:
        raise Refused(f"{place}: ranks and nodes: must be at least 1. {REPAIR}")


def _read(path: Path) -> bytes:
    with refusing(f"read {path}", f"A run needs both {INFO_FILE} and {SAMPLES_FILE}."):
        return path.read_bytes()


def _parse(kind: type[AnyRecord], content: bytes, place: str, fix: str) -> AnyRecord:
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        fault = f"{key}: {first['msg']}" if key else "not a JSON object"
        raise Refused(f"{place}: {fault}. {fix}") from error
