"""`pgasbench verify prog.c`."""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pgasbench.base.errors import Refused
from pgasbench.base.toml_input import validated
from pgasbench.base.words import plural
from pgasbench.cli.drawing import draw_schedule
from pgasbench.cli.output import print_json, say, tell, tell_sentences
from pgasbench.launch.first_stacks import choose_stacks, lacking
from pgasbench.races import building, programs
from pgasbench.races.programs import Trial, shown_output
from pgasbench.races.result import RaceResult
from pgasbench.results.records import FAILURES
from pgasbench.results.runtimes import runtime_title
from pgasbench.stacks.config import Site
from pgasbench.stacks.stack import Stack
from pgasbench.study.request import Request
from pgasbench.study.study import Study

MOST_FINDINGS = 8
MOST_OUTPUT = 20
UNSEEN = (
    "That is no proof: only these ranks, arguments and schedules were tried, and loads and stores "
    "in other threads or in libraries are not seen."
)
UNSEEN_IN_MPI = " For datatypes, arguments and leaks, also use MUST (RWTH Aachen)."
MAY_BE_THE_RANKS = {"deadlock", "misuse", "assertion", "exit", "crash"}


class ProgramRequest(NamedTuple):
    sources: Sequence[Path]
    flags: Sequence[str]
    trial: Trial
    timeline: Path | None


def verify(asked: ProgramRequest, request: Request, site: Site, as_json: bool) -> int:
    """Returns the exit status."""
    if request.options.keys() & {"variants", "variants_from", "set"}:
        raise Refused("--variant, --variants-from and --set are for patterns. Leave them out.")
    defaults = {"ranks": programs.RANKS, "timeout": programs.SECONDS}
    study = validated(Study, defaults | dict(request.options), "")
    source, results, unseen = asked.sources[0], [], UNSEEN
    for stack in _stacks(asked.sources, study.stacks, site):
        say(f"Building for {stack.name}")
        with building.built(asked.sources, stack, asked.flags) as program:
            given = _input() if building.reads_input(program) else ""
            unseen = UNSEEN + UNSEEN_IN_MPI if stack.runtime == "mpi" else UNSEEN
            for ranks in study.ranks:
                trial = replace(
                    asked.trial, ranks=ranks, seed=study.seed, seconds=study.timeout, input=given
                )
                results.append(result := programs.try_program(stack, program, trial))
                title = f"{source} on {stack.name}, {plural(ranks, 'rank')}"
                if not as_json:
                    _show(result, title, chose_ranks="ranks" in request.options)
                if asked.timeline:
                    name = f"{source.stem}-{stack.name}-{ranks}"
                    draw_schedule(result.schedules, title, name, asked.timeline)
    statuses = {result.status for result in results}
    if as_json:
        print_json({"cases": [_as_json(source, result) for result in results]})
    elif statuses == {"ok"}:
        tell(unseen)
    return exit_status(statuses)


def exit_status(statuses: Collection[str]) -> int:
    """1 after a failure, and 2 if something, or everything, could not be judged."""
    if any(status in statuses for status in FAILURES):
        return 1
    return 2 if "refused" in statuses or "ok" not in statuses else 0


@cache
def _input() -> str:
    if sys.stdin and not sys.stdin.isatty():
        return os.fsdecode(sys.stdin.buffer.read())
    say("The program reads its input, and gets none. Pipe it in, or give it with < FILE.")
    return ""


def _stacks(sources: Sequence[Path], names: Sequence[str], site: Site) -> Iterator[Stack]:
    runtime = building.runtime_of(sources)
    if not runtime and not names:
        raise Refused(
            f"{sources[0]} makes no call of MPI, OpenSHMEM or UPC++. If its headers do, name the "
            "stack with --stack."
        )
    for name in names or [""]:
        chosen = choose_stacks([runtime] if runtime else [], name, site)
        if runtime and runtime not in chosen:
            wrong = f"{sources[0]} is written in {runtime_title(runtime)}, and {name} is not."
            raise Refused(f"{wrong} Leave --stack out." if name else lacking(runtime))
        yield from chosen.values()


def _as_json(source: Path, result: RaceResult) -> dict[str, Any]:
    return {
        "program": str(source),
        **result.model_dump(include={"stack", "ranks", "seed", "status", "reason", "findings"}),
        "schedules": len(result.launches),
        "output": result.shown_launch.output,
    }


def show_result(result: RaceResult, title: str) -> None:
    """Print a variant's or a program's status, and its findings."""
    tell(f"{result.status:<12}{title}", style="red" if result.status in FAILURES else None)
    for finding in result.findings[:MOST_FINDINGS]:
        tell(f"  {finding.kind}", style="bold")
        tell_sentences(finding.message)
        tell(f"    Schedule: {finding.schedule}.", f"    Hint: {finding.hint}")
    if len(result.findings) > MOST_FINDINGS:
        tell(f"  and {len(result.findings) - MOST_FINDINGS} more, which --json lists")
    tell_sentences(result.reason)


def _show(result: RaceResult, title: str, *, chose_ranks: bool) -> None:
    for line in shown_output(result.shown_launch.output, MOST_OUTPUT):
        tell(f"output: {line}", style="dim")
    if result.status == "ok":
        title += f": no finding in {plural(len(result.launches), 'schedule')}"
    show_result(result, title)
    kinds = {finding.kind for finding in result.findings}
    if "stale" in kinds:
        tell("Most hardware forgives `stale`, and the standard does not. --coherent lets it pass.")
    if kinds and kinds <= MAY_BE_THE_RANKS and len(result.launches) == 1 and not chose_ranks:
        tell("If the program is written for another number of ranks, give that with --ranks.")
