"""How far a run is: a bar on a terminal, and a line per launch in a batch job's log."""

import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from pgasbench.base.errors import Refused
from pgasbench.cli.output import complain, messages, say, warn
from pgasbench.launch.launch import Launch
from pgasbench.results.records import Sample
from pgasbench.results.repeat import with_config
from pgasbench.results.store import SAMPLES_FILE
from pgasbench.running.loop import Unwritable
from pgasbench.running.studies import Observer

REDRAW_SECONDS = 0.5
INTERRUPTED = 130


class RunProgress:
    def __init__(self, samples: int) -> None:
        self._total = samples
        self._done = 0
        self._started = self._drawn = time.monotonic()
        # A thread that redraws would take a core from the ranks while they are being timed.
        self.bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[left]}"),
            console=messages,
            auto_refresh=False,
            transient=True,
            disable=not messages.is_terminal,
        )
        self._task = self.bar.add_task("", total=samples, left="")

    def begin(self, launch: Launch) -> None:
        place = f"{launch.stack.name}, -n {launch.cases[0].ranks}"
        text = f"Round {launch.round + 1}/{launch.study.rounds}: {place}"
        self.bar.update(self._task, description=text, refresh=True)
        if self.bar.disable:
            say(f"{text} {self._time_left()}".rstrip())

    def count(self, sample: Sample) -> None:
        if sample.status not in ("ok", "unsupported"):
            case = f"{sample.pattern}/{sample.variant} on {sample.stack}"
            warn(f"{case}: {sample.status}: {sample.reason} ({sample.log})")
            say(f"  {with_config(sample.repeat)}")
        self._done += 1
        self.bar.update(self._task, completed=self._done, left=self._time_left())
        if time.monotonic() - self._drawn > REDRAW_SECONDS:
            self.bar.refresh()
            self._drawn = time.monotonic()

    def _time_left(self) -> str:
        if not self._done:
            return ""
        seconds = (time.monotonic() - self._started) * (self._total / self._done - 1)
        return f"({timedelta(seconds=round(seconds))} left)"


class StudyProgress(Observer):
    """Shows a study's progress, and how to go on if it stops early."""

    _progress: RunProgress

    def say(self, message: str) -> None:
        say(message)

    def warn(self, message: str) -> None:
        warn(message)

    def begin(self, launch: Launch) -> None:
        self._progress.begin(launch)

    def count(self, sample: Sample) -> None:
        self._progress.count(sample)

    @contextmanager
    def sitting(self, folder: Path, samples: int) -> Iterator[None]:
        self._progress = RunProgress(samples)
        command = f"pgasbench resume {shlex.quote(str(folder))}"
        kept = f"The finished samples are kept. Finish the run with: {with_config(command)}"
        try:
            with self._progress.bar:
                yield
        except KeyboardInterrupt:
            complain(f"Interrupted. {kept}")
            raise typer.Exit(INTERRUPTED) from None
        except Refused as refusal:
            raise Refused(f"{refusal} {kept}") from refusal
        except OSError as error:
            complain(f"Cannot write to {folder}: {error.strerror}. Make room there. {kept}")
            if isinstance(error, Unwritable) and error.unstored:
                say(f"These found no room. Add them to {SAMPLES_FILE}, or they are run again:")
                for sample in error.unstored:
                    say(sample.model_dump_json())
            raise typer.Exit(1) from None
