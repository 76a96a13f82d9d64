"""Carry out a study: stacks take turns in shuffled rounds, and each sample is stored at once."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path

from pgasbench import __version__
from pgasbench.build import kernel_hash
from pgasbench.cases import Case
from pgasbench.errors import Refused
from pgasbench.launch import Launch
from pgasbench.machine import describe_machine
from pgasbench.records import PatternInfo, RunInfo, Sample, StackInfo
from pgasbench.redact import Redactor, tuning_variables
from pgasbench.store import LOGS_FOLDER, RunWriter
from pgasbench.study import Study
from pgasbench.survey import Survey
from pgasbench.watch import carry_out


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
                "compiler": redact(info.compiler),
                "flags": tuple(map(redact, info.flags)),
                "environment": {name: redact(value) for name, value in environment.items()},
                "launch_lines": tuple(redact(str(line)) for line in lines),
            }
        )

    return RunInfo(
        version=__version__,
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


@dataclass
class Runner:
    """Stores what launches yield, and keeps a failing case from costing the others theirs."""

    writer: RunWriter
    on_sample: Callable[[Sample], None] = lambda sample: None
    warn: Callable[[str], None] = lambda message: None
    _started: int = 0

    def run(self, launch: Launch) -> None:
        """Launch, and launch again after a crash or a hang, until every case has its sample."""
        while launch.cases:
            launch = replace(launch, cases=self._attempt(launch))

    def _attempt(self, launch: Launch) -> list[Case]:
        self._started += 1
        name = f"{LOGS_FOLDER}/{self._started:04}-{launch.stack.name}-n{launch.cases[0].ranks}.log"
        redact = Redactor([launch.stack])
        with (self.writer.folder / name).open("w", encoding="utf-8", buffering=1) as log:
            outcome = carry_out(
                replace(launch, log=name),
                lambda sample: self._store(sample, redact),
                lambda line: print(redact(line), file=log),
            )
        if outcome.warning:
            self.warn(f"{launch.stack.name} failed outside any case: {outcome.warning} ({name})")
        return list(outcome.pending.values())

    def _store(self, sample: Sample, redact: Redactor) -> None:
        sample = sample.model_copy(update={"reason": redact(sample.reason)})
        self.writer.append(sample)
        self.on_sample(sample)
