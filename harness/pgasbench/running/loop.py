"""Describe a run, and store what its launches yield as soon as they yield it."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, BinaryIO

from pgasbench import __version__
from pgasbench.base.errors import Refused
from pgasbench.base.provenance import commit
from pgasbench.launch.choice import Survey
from pgasbench.launch.launch import Launch, placement_warnings
from pgasbench.launch.watch import carry_out
from pgasbench.results.machine import describe_machine
from pgasbench.results.records import LaunchInfo, PatternInfo, RunInfo, Sample, StackInfo
from pgasbench.results.repeat import repeat_line, with_config
from pgasbench.results.store import LOGS_FOLDER, RunWriter
from pgasbench.stacks.build import kernel_hash
from pgasbench.stacks.own_variants import RUN_COPY
from pgasbench.stacks.redact import SECRET_NAME, Redactor, tuning_variables
from pgasbench.study.cases import Case
from pgasbench.study.study import Study


def default_folder() -> Path:
    name = f"{datetime.now():%Y-%m-%d-%H%M}"
    folder, number = Path("results", name), 1
    while folder.exists():
        number += 1
        folder = Path("results", f"{name}-{number}")
    return folder


def describe_run(
    study: Study, launches: Sequence[Launch], stacks: Survey, patterns: Sequence[PatternInfo]
) -> RunInfo:
    redact = Redactor(usable.stack for usable in stacks.usable)

    def describe(info: StackInfo) -> StackInfo:
        lines = [launch.line() for launch in launches if launch.stack.name == info.name]
        environment = (tuning_variables(os.environ) if lines else {}) | info.environment
        return info.model_copy(
            update={
                "reason": redact(info.reason),
                "transport": str(study.platform) if study.platform else info.transport,
                "compiler": redact(info.compiler),
                "flags": tuple(map(redact, info.flags)),
                "environment": {
                    name: "<secret>" if SECRET_NAME.search(name) else redact(value)
                    for name, value in environment.items()
                },
                "launch_lines": tuple(redact(str(line)) for line in lines),
            }
        )

    return RunInfo(
        version=__version__,
        commit=commit(),
        started=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        seed=study.seed,
        study=study.model_dump(mode="json"),
        kernel_hash=kernel_hash(),
        machine=describe_machine(),
        stacks=tuple(map(describe, stacks.infos)),
        patterns=tuple(patterns),
    )


def require_launches(study: Study, launches: Sequence[Launch], stacks: Survey) -> None:
    """Refuse a run that lacks a stack which it names, or that would measure nothing."""
    causes = "".join(f"\n{info.name}: {info.reason}" for info in stacks.unusable)
    if study.stacks and stacks.unusable:
        raise Refused(f"A stack that was asked for cannot be used.{causes}")
    if not launches:
        raise Refused(
            "No usable stack has any of these variants; `pgasbench list` shows each one's "
            f"runtimes.{causes}"
        )


class Unwritable(OSError):
    """The run's folder takes no more."""

    def __init__(self, cause: OSError, unstored: Sequence[Sample]) -> None:
        super().__init__(cause.errno, cause.strerror)
        self.unstored = tuple(unstored)
        """Finished samples for which even the reserve had no room."""


@dataclass
class Runner:
    """Stores what launches yield, and keeps a failing case from costing the others theirs."""

    writer: RunWriter
    on_sample: Callable[[Sample], None] = lambda sample: None
    warn: Callable[[str], None] = lambda message: None
    _warned: set[str] = field(default_factory=set)
    _write_error: OSError | None = None
    _unstored: list[Sample] = field(default_factory=list)

    def run(self, launch: Launch) -> None:
        """Launch, and launch again after a crash or a hang, until every case has its sample."""
        while launch.cases:
            launch = replace(launch, cases=self._attempt(replace(launch, log=self._log(launch))))
            if self._write_error:
                raise Unwritable(self._write_error, self._unstored)

    def _log(self, launch: Launch) -> str:
        """A new log's name, numbered after those of the run's earlier sittings too."""
        numbers = (path.name.split("-")[0] for path in (self.writer.folder / LOGS_FOLDER).iterdir())
        number = 1 + max((int(text) for text in numbers if text.isdecimal()), default=0)
        stack = re.sub(r"[^\w.-]", "_", launch.stack.name)
        return f"{LOGS_FOLDER}/{number:04}-{stack}-n{launch.cases[0].ranks}.log"

    def _attempt(self, launch: Launch) -> list[Case]:
        redact = Redactor([launch.stack])

        def note(header: dict[str, Any], fault: str = "") -> None:
            warnings = placement_warnings(launch, header) if header else []
            if fault:
                warnings = [*warnings, f"{launch.stack.name} {redact(fault)}"]
            for warning in warnings:
                if warning not in self._warned:
                    self._warned.add(warning)
                    self.warn(f"{warning} ({launch.log})")
            known = {"log": launch.log, "stack": launch.stack.name, "warnings": warnings}
            noted = LaunchInfo.model_validate(header | known)
            self._write(lambda: self.writer.append(noted))

        with (self.writer.folder / launch.log).open("xb", buffering=0) as log:
            outcome = carry_out(
                launch,
                on_sample=lambda sample: self._store(launch, sample, redact),
                on_line=lambda line: self._print(redact(line), log),
                on_header=note,
                must_stop=lambda: self._write_error is not None,
            )
        if outcome.warning:
            note(outcome.header, outcome.warning)
        return list(outcome.pending.values())

    def _print(self, line: str, log: BinaryIO) -> None:
        if not self._write_error:  # the reserve is for samples
            self._write(lambda: log.write(f"{line}\n".encode(errors="replace")))

    def _store(self, launch: Launch, sample: Sample, redact: Redactor) -> None:
        changes = {"reason": redact(sample.reason)}
        if sample.status not in ("ok", "unsupported"):
            # An allocation's hosts are left to the allocation in which the line is pasted.
            hosts = launch.hosts if launch.study.hosts else ()
            line = repeat_line(
                sample, launch.study.model_dump(mode="json"), hosts, str(self._place())
            )
            if launch.study.variants_from:
                line += f" --variants-from {shlex.quote(str(self._place() / RUN_COPY))}"
            changes["repeat"] = with_config(line, stored=True)
        stored = sample.model_copy(update=changes)
        if not self._write(lambda: self.writer.append(stored)):
            self._unstored.append(stored)
        self.on_sample(stored)

    def _place(self) -> Path:
        """The run's folder, for a stored line, which holds no absolute path."""
        folder, here = self.writer.folder.absolute(), Path.cwd()
        return folder.relative_to(here) if folder.is_relative_to(here) else Path("DIR")

    def _write(self, write: Callable[[], object]) -> bool:
        """Whether it worked, at once or in the room of the reserve. A failure ends the run."""
        for _ in range(2):
            try:
                write()
            except OSError as error:
                self._write_error = self._write_error or error
                self.writer.release_reserve()
            else:
                return True
        return False
