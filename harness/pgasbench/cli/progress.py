"""How far a run is: a bar on a terminal, and a line per launch in a batch job's log."""

import time
from datetime import timedelta

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from pgasbench.cli.output import messages, say, warn
from pgasbench.launch import Launch
from pgasbench.records import Sample

REDRAW_SECONDS = 0.5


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
