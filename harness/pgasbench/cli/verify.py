"""`pgasbench verify`."""

import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pgasbench.base.errors import Refused
from pgasbench.base.words import plural
from pgasbench.cli import options, verify_program
from pgasbench.cli.drawing import TimelineFolder, draw_schedule
from pgasbench.cli.options import load_planner
from pgasbench.cli.output import print_json, tell
from pgasbench.races import programs, variants
from pgasbench.races.building import SUFFIXES
from pgasbench.results.records import FAILURES
from pgasbench.results.repeat import set_options, with_config
from pgasbench.stacks.config import Site
from pgasbench.study.request import Request

KEPT = {"stacks", "variants", "variants_from", "ranks", "set", "seed", "timeout"}
VARIANT_KEYS = {"pattern", "variant", "stack", "ranks", "seed", "status", "parameters", "findings"}
What = Annotated[
    list[str] | None,
    Argument(
        help="Patterns, suites or study files; or a program's C or C++ files, then -- and its "
        "arguments.",
        show_default="all patterns",
    ),
]
Flags = Annotated[
    str | None, Option(metavar="TEXT", help="A program's compiler options, as in '-DN=8 -lz'.")
]
Coherent = Annotated[
    bool,
    Option("--coherent", help="Accept a missing MPI_Win_sync, as most hardware does."),
]
Schedules = Annotated[
    int | None,
    Option(
        min=1, max=10_000, help="Schedules that a program must pass.", show_default="2 x ranks + 8"
    ),
]


@options.command(
    without=options.STUDY_FLAGS.keys() - KEPT,
    ranks=f"{','.join(map(str, variants.RANKS))}, and {programs.RANKS} for a program",
    timeout=f"120, and {programs.SECONDS} for a program's schedule",
)
def verify(
    request: Request,
    site: Site,
    what: What = None,
    flags: Flags = None,
    schedules: Schedules = None,
    coherent: Coherent = False,
    timeline: TimelineFolder = None,
    as_json: options.Json = False,
) -> None:
    """Look for races and deadlocks, in the variants or in a program of your own."""
    words = what or []
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    named = words[: len(words) - len(arguments)]
    if any(word.endswith(SUFFIXES) for word in named):
        if other := [word for word in named if not word.endswith(SUFFIXES)]:
            raise Refused(f"{other[0]} is no C or C++ file. A program's arguments follow --.")
        sources = [Path(word) for word in named]
        trial = programs.Trial(
            arguments=arguments, schedules=schedules, events=bool(timeline), coherent=coherent
        )
        asked = verify_program.ProgramRequest(sources, _split(flags or ""), trial, timeline)
        raise Exit(verify_program.verify(asked, request, site, as_json))
    if flags or schedules or coherent:
        raise Refused("--flags, --schedules and --coherent are for a program. Name its source.")
    for word in words:
        if Path(word).is_file() and Path(word).suffix.lower() != ".toml":
            raise Refused(f"{word} is no study file and no source. Name a .c or .cpp file.")
    _verify_variants(request, words, site, timeline, as_json)


def _split(flags: str) -> list[str]:
    try:
        return shlex.split(flags)
    except ValueError as error:
        raise Refused(f"--flags: {error}. Write them as for a shell.") from error


def _verify_variants(
    request: Request, what: Sequence[str], site: Site, timeline: Path | None, as_json: bool
) -> None:
    request, planner = request.of(*what), load_planner(site)
    own_folder = request.own_folder(planner)
    counts, cases = Counter[str](), []
    for result in variants.verify(request, planner, site, events=bool(timeline)):
        counts[result.status] += 1
        name = f"{result.pattern}/{result.variant}"
        title = f"{name} on {result.stack}, {plural(result.ranks, 'rank')}"
        reason, repeat = result.summary, ""
        if result.status in FAILURES:
            command = variants.repeat_command(result) + set_options(result.parameters)
            if own_folder:
                command += ["--variants-from", own_folder]
            repeat = f"To repeat: {with_config(shlex.join(command), site.chosen)}"
            reason = f"{reason.removesuffix('.')}. {repeat}"
        cases.append(result.model_dump(include=VARIANT_KEYS) | {"reason": reason})
        if not as_json:
            verify_program.show_result(result, title)
            if repeat:
                tell(f"    {repeat}")
        if timeline and result.schedules:
            draw_schedule(
                result.schedules, title, f"{name}-{result.stack}-{result.ranks}", timeline
            )
    if as_json:
        print_json({"cases": cases})
    else:
        tell(", ".join(f"{count} {status}" for status, count in counts.items()))
    raise Exit(verify_program.exit_status(counts))
