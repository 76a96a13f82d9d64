"""`pgasbench verify prog.c`."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pgasbench.base.errors import Refused
from pgasbench.base.toml_input import validated
from pgasbench.cli.drawing import draw_schedule
from pgasbench.cli.output import print_json, say, tell, tell_sentences
from pgasbench.launch.first_stacks import choose_stacks, lacking
from pgasbench.races import programs
from pgasbench.races.programs import Outcome, Trial
from pgasbench.races.records import shown_output
from pgasbench.results.records import RUNTIME_NAMES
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


class Asked(NamedTuple):
    sources: Sequence[Path]
    flags: Sequence[str]
    trial: Trial
    timeline: Path | None


def verify(asked: Asked, request: Request, site: Site, as_json: bool) -> int:
    """Returns the exit status."""
    if request.options.keys() & {"variants", "variants_from", "set"}:
        raise Refused("--variant, --variants-from and --set are for patterns. Leave them out.")
    defaults = {"ranks": programs.RANKS, "timeout": programs.SECONDS}
    study = validated(Study, defaults | dict(request.options), "")
    cases, unseen = [], UNSEEN
    for stack in _stacks(asked.sources, study.stacks, site):
        say(f"Building for {stack.name}")
        with programs.built(asked.sources, stack, asked.flags) as program:
            given = _input() if programs.reads_input(program) else ""
            unseen = UNSEEN + UNSEEN_IN_MPI * (stack.runtime == "mpi")
            for ranks in study.ranks:
                trial = replace(
                    asked.trial, ranks=ranks, seed=study.seed, seconds=study.timeout, input=given
                )
                outcome = programs.try_program(stack, program, trial)
                cases.append(case := _described(asked, stack, trial, outcome))
                title = f"{case['program']} on {stack.name}, {ranks} rank{'s' * (ranks > 1)}"
                if not as_json:
                    _show(case, title, chose_ranks="ranks" in request.options)
                if asked.timeline:
                    name = f"{asked.sources[0].stem}-{stack.name}-{ranks}"
                    draw_schedule(outcome.schedules, title, name, asked.timeline)
    statuses = {case["status"] for case in cases}
    if as_json:
        print_json({"cases": cases})
    elif statuses == {"ok"}:
        tell(unseen)
    return 1 if "wrong" in statuses else 2 * ("refused" in statuses)


@cache
def _input() -> str:
    if sys.stdin and not sys.stdin.isatty():
        return os.fsdecode(sys.stdin.buffer.read())
    say("The program reads its input, and gets none. Pipe it in, or give it with < FILE.")
    return ""


def _stacks(sources: Sequence[Path], names: Sequence[str], site: Site) -> Iterator[Stack]:
    runtime = programs.runtime_of(sources)
    if not runtime and not names:
        raise Refused(
            f"{sources[0]} makes no call of MPI, OpenSHMEM or UPC++. If its headers do, name the "
            "stack with --stack."
        )
    for name in names or [""]:
        chosen = choose_stacks([runtime] if runtime else [], name, site)
        if runtime and runtime not in chosen:
            wrong = f"{sources[0]} is written in {RUNTIME_NAMES[runtime]}, and {name} is not."
            raise Refused(f"{wrong} Leave --stack out." if name else lacking(runtime))
        yield from chosen.values()


def _described(asked: Asked, stack: Stack, trial: Trial, outcome: Outcome) -> dict[str, Any]:
    return {
        "program": str(asked.sources[0]),
        "stack": stack.name,
        "ranks": trial.ranks,
        "seed": trial.seed,
        "status": outcome.status,
        "reason": outcome.reason,
        "schedules": len(outcome.launches),
        "findings": [
            finding.model_dump() | {"schedule": under.words, "hint": finding.advice(stack.runtime)}
            for finding, under in outcome.faults
        ],
        "output": outcome.shown.output,
    }


def _show(case: dict[str, Any], title: str, *, chose_ranks: bool) -> None:
    findings = case["findings"]
    kinds = {each["kind"] for each in findings}
    for line in shown_output(case["output"], MOST_OUTPUT):
        tell(line, style="dim")
    passed = f": no finding in {case['schedules']} schedules" * (case["status"] == "ok")
    tell(f"{case['status']:<12}{title}{passed}", style="red" if findings else None)
    for finding in findings[:MOST_FINDINGS]:
        tell(f"  {finding['kind']}", style="bold")
        tell_sentences(finding["message"])
        tell(f"    Schedule: {finding['schedule']}.", f"    Hint: {finding['hint']}")
    if len(findings) > MOST_FINDINGS:
        tell(f"  and {len(findings) - MOST_FINDINGS} more, which --json lists")
    tell_sentences(case["reason"])
    if "stale" in kinds:
        tell("Most hardware forgives `stale`, and the standard does not. --coherent lets it pass.")
    if kinds and kinds <= MAY_BE_THE_RANKS and case["schedules"] == 1 and not chose_ranks:
        tell("If the program is written for another number of ranks, give that with --ranks.")
