"""Write and read a run folder. run.json and samples.jsonl are the whole truth about a run."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from pgasbench.errors import Refused
from pgasbench.records import FORMAT, Record, RunInfo, Sample

INFO_FILE = "run.json"
SAMPLES_FILE = "samples.jsonl"
LOGS_FOLDER = "logs"

AnyRecord = TypeVar("AnyRecord", bound=Record)


@dataclass(frozen=True)
class Run:
    """A run folder's content."""

    folder: Path
    info: RunInfo
    samples: tuple[Sample, ...]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class RunWriter:
    """Adds to a run so that whatever has been written survives the harness's death."""

    folder: Path

    @classmethod
    def create(cls, folder: Path, info: RunInfo) -> "RunWriter":
        """Start a run in a folder that holds none."""
        taken = Refused(f"{folder} already holds a run. Name another folder with --out.")
        try:
            if (folder / INFO_FILE).exists():
                raise taken
            (folder / LOGS_FOLDER).mkdir(parents=True, exist_ok=True)
            try:
                # Exclusive creation: of two runs that start at once, one gets the folder.
                (folder / SAMPLES_FILE).touch(exist_ok=False)
            except FileExistsError:
                raise taken from None
            writer = cls(folder)
            writer.update(info)
        except OSError as error:
            raise Refused(
                f"Cannot write a run to {folder}: {error.strerror}. Name another folder with --out."
            ) from error
        return writer

    def append(self, sample: Sample) -> None:
        """Add one line to samples.jsonl and hand it to the operating system."""
        with (self.folder / SAMPLES_FILE).open("a", encoding="utf-8") as file:
            file.write(sample.model_dump_json() + "\n")

    def update(self, info: RunInfo) -> None:
        """Replace run.json; a reader sees the old file or the new one, never a part."""
        draft = self.folder / f".{INFO_FILE}.new"
        draft.write_text(info.model_dump_json(indent=2) + "\n", encoding="utf-8")
        draft.replace(self.folder / INFO_FILE)


def read_run(folder: Path) -> Run:
    """Read a run, or refuse with the file and line that is damaged."""
    if not (folder / INFO_FILE).is_file():
        cause = f"it has no {INFO_FILE}" if folder.is_dir() else "there is no such folder"
        raise Refused(f"{folder} is not a run: {cause}. Name a folder that `pgasbench run` wrote.")
    info = _read_info(folder / INFO_FILE)
    samples, warnings = _read_samples(folder / SAMPLES_FILE)
    return Run(folder, info, tuple(samples), tuple(warnings))


def _read_info(path: Path) -> RunInfo:
    content = _read(path)
    try:
        document = json.loads(content.decode("utf-8", errors="replace"))
    except json.JSONDecodeError as error:
        raise Refused(
            f"{path}, line {error.lineno}: {error.msg}. Restore the file from a copy."
        ) from error
    # The format is judged first, since a newer one may differ in any other key.
    found = document.get("format", FORMAT) if isinstance(document, dict) else FORMAT
    if found != FORMAT:
        raise Refused(
            f"{path} has format {found!r}, and this release reads format {FORMAT}. "
            "Upgrade pgasbench to read it."
        )
    return _parse(RunInfo, content, str(path), "Restore the file from a copy.")


def _read_samples(path: Path) -> tuple[list[Sample], list[str]]:
    lines = _read(path).split(b"\n")
    samples, warnings = [], []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            samples.append(_parse_sample(line, f"{path}, line {number}"))
        except Refused:
            if number < len(lines):
                raise
            # No newline follows, so the writer was stopped in the middle of this line.
            warnings.append(f"{path.name}, line {number} is cut off and was left out.")
    return samples, warnings


def _parse_sample(line: bytes, place: str) -> Sample:
    cure = "Repair or delete that line."
    sample = _parse(Sample, line, place, cure)
    if not all(0 < seconds < math.inf for seconds in sample.batches):
        raise Refused(f"{place}: batches: a time must be above zero and finite. {cure}")
    return sample


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Refused(
            f"Cannot read {path}: {error.strerror}. "
            f"A run needs both {INFO_FILE} and {SAMPLES_FILE}."
        ) from error


def _parse(kind: type[AnyRecord], content: bytes, place: str, cure: str) -> AnyRecord:
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        fault = f"{key}: {first['msg']}" if key else "not a JSON object"
        raise Refused(f"{place}: {fault}. {cure}") from error
