"""How far a run is: a bar on a terminal, and a line per launch in a batch job's log."""

import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from pgasbench.base.errors import Refused
from pgasbench.cli.output import complain, messages, say, warn
from pgasbench.launch.launch import Launch
from pgasbench.results.records import FAILURES, Sample
from pgasbench.results.repeat import resume_line, with_config
from pgasbench.results.store import SAMPLES_FILE
from pgasbench.running.loop import Observer, Unwritable
from pgasbench.stacks.config import Site

REDRAW_SECONDS = 0.5
INTERRUPTED = 130


class RunProgress(Observer):
    """Shows a run's progress, and how to go on if it stops early.

    `then` gives what to append to the `resume` command, for the run's quoted folder.
    """

    def __init__(self, site: Site, then: Callable[[str], str] = lambda folder: "") -> None:
        self._config, self._then = site.chosen, then
        self._told: set[str] = set()

    def warn(self, message: str) -> None:
        warn(message)

    @contextmanager
    def launching(self, folder: Path, samples: int, resumable: bool) -> Iterator[None]:
        self._total, self._done = samples, 0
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
        command = resume_line(folder, self._config) + self._then(shlex.quote(str(folder)))
        if resumable:
            kept = f"The finished samples are kept. Finish the run with: {command}"
        else:
            kept = f"The finished samples are kept in {folder}"
        try:
            with self.bar:
                yield
        except KeyboardInterrupt:
            complain(f"Interrupted. {kept}")
            raise typer.Exit(INTERRUPTED) from None
        except Refused as refusal:
            raise Refused(f"{refusal} {kept}") from refusal
        except OSError as error:
            complain(f"Cannot write to {folder}: {error.strerror}. Make room there. {kept}")
            if isinstance(error, Unwritable) and error.unstored:
                say(f"Samples not written. Add them to {SAMPLES_FILE}, or they are run again:")
                for sample in error.unstored:
                    say(sample.model_dump_json())
            raise typer.Exit(1) from None

    def begin(self, launch: Launch) -> None:
        place = f"{launch.stack.name}, -n {launch.cases[0].ranks}"
        turn = f"Round {launch.round + 1}/{launch.study.rounds}"
        text = f"{'Primitives' if launch.of_primitives else turn}: {place}"
        self.bar.update(self._task, description=text, refresh=True)
        if self.bar.disable:
            say(f"{text} {self._time_left()}".rstrip())

    def count(self, sample: Sample) -> None:
        if sample.status in FAILURES:
            case = f"{sample.pattern}/{sample.variant} on {sample.stack}"
            log = f" ({sample.log})" if sample.log else ""
            if (text := f"{case}: {sample.status}: {sample.reason}{log}") not in self._told:
                self._told.add(text)
                warn(text)
                say(f"  {with_config(sample.repeat, self._config)}")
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
