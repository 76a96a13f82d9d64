"""`pgasbench compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pgasbench.analysis import regression, wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.reading import read_sides
from pgasbench.analysis.regression import (
    DEFAULT_MARGIN,
    FAILING,
    Change,
    Changes,
    CheckResult,
    SetupDifference,
)
from pgasbench.base import units
from pgasbench.base.errors import Refused
from pgasbench.base.words import plural
from pgasbench.cli import options
from pgasbench.cli.output import (
    COULD_NOT_TELL,
    complain,
    print_json,
    results,
    say,
    table,
    warn,
    warn_of,
)
from pgasbench.report import changes as words
from pgasbench.results import junit
from pgasbench.results.store import Run

SLOWER = 1
PICTURE = "compare.png"


@options.app.command()
def compare(
    first: Annotated[Path, Argument(metavar="A", help="The older run, or folder of runs.")],
    second: Annotated[Path, Argument(metavar="B", help="The newer run, or folder of runs.")],
    fail_if_slower: Annotated[
        str | None,
        Option(
            metavar="10%",
            help="Exit with 0 if every case of B is shown to be at most this much slower, with 1 "
            "if one is shown to be slower than that or failed, and otherwise with 3.",
        ),
    ] = None,
    pairs: Annotated[
        list[str] | None,
        Option("--pair", metavar="OLD=NEW", help="Compare stack OLD of A with stack NEW of B."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help=f"The folder for {PICTURE}.", show_default="B")
    ] = None,
    junit_file: options.Junit = None,
    as_json: options.Json = False,
) -> None:
    """Set two runs side by side: what differs in their set-up, and which cases changed."""
    with junit.reporting(junit_file, "compare") as write_checks:
        margin, renamed = _margin(fail_if_slower), _renamed(pairs or ())
        before, after = read_sides(first, second)
        warn_of([*before, *after])
        changes = regression.find_changes(before, after, margin, renamed)
        setup = regression.setup_differences(before, after, renamed)
        if changes.compared:
            _draw(changes, f"A: {_name(first, before)}. B: {_name(second, after)}", out, second)
        write_checks(list(words.checks(changes)))
    if as_json:
        _print_document(changes, setup)
    else:
        _print_setup(setup)
        _print_cases(changes)
    if fail_if_slower is None:
        for doubt in words.doubts(changes):
            warn(doubt)
    elif changes.result is CheckResult.FAILED:
        bad = changes.having(*FAILING)
        complain(f"{plural(len(bad), 'case')} of {second} got slower or failed.")
        if changes.having("slower") and not changes.only_simulated:
            say(words.DRIFT)
        raise Exit(SLOWER)
    elif changes.result is CheckResult.COULD_NOT_TELL:
        complain(" ".join(["The check could not tell.", *words.doubts(changes)]))
        raise Exit(COULD_NOT_TELL)


def _name(folder: Path, runs: Sequence[Run]) -> str:
    return ", ".join(dict.fromkeys(run.info.label or folder.resolve().name for run in runs))


def _draw(changes: Changes, title: str, out: Path | None, second: Path) -> None:
    """B may be someone else's, or read-only. The comparison stands without its picture."""
    from pgasbench.plots.history import write_changes  # loads matplotlib

    path = (out or second) / PICTURE
    try:
        write_changes(changes, title, path)
    except Refused as refusal:
        if out:
            raise
        warn(str(refusal))
    else:
        say(f"Picture: {path}")


def _margin(text: str | None) -> float:
    try:
        return DEFAULT_MARGIN if text is None else units.share(text)
    except ValueError as error:
        raise Refused(f"--fail-if-slower: {error}.") from error


def _renamed(pairs: Sequence[str]) -> dict[str, str]:
    renamed: dict[str, str] = {}
    for pair in pairs:
        old, _, new = (part.strip() for part in pair.lower().partition("="))
        if not old or not new or old in renamed or new in renamed.values():
            raise Refused(f"--pair {pair}: write OLD=NEW, and name a stack once on each side.")
        renamed[old] = new
    return renamed


def _print_setup(differences: Sequence[SetupDifference]) -> None:
    if not differences:
        results.print("The runs record the same set-up.")
        return
    rows = table("set-up", "A", "B")
    for name, *values in differences:
        rows.add_row(name, *(value or wording.DASH for value in values))
    results.print(rows)


def _print_cases(changes: Changes) -> None:
    rows = table("case", "A", "B", "B / A", "verdict")
    for change in words.worst_first(changes):
        rows.add_row(*words.cells(change), style="red" if change.verdict in FAILING else None)
    results.print(rows)
    for note in words.notes(changes):
        results.print(note)


def _print_document(changes: Changes, setup: Sequence[SetupDifference]) -> None:
    def side(outcome: Outcome | None) -> dict[str, object] | None:
        if outcome is None:
            return None
        seconds = outcome.seconds.value if outcome.seconds else None
        return {"status": outcome.case.status, "launches": len(outcome.times), "seconds": seconds}

    def row(change: Change) -> dict[str, object]:
        return change.example.case.model_dump(include=options.CASE_KEYS) | {
            "a": side(change.before),
            "b": side(change.after),
            "ratio": change.ratio.value if change.ratio else None,
            "interval": change.ratio.interval if change.ratio else None,
            "counted_seconds": change.medians,
            "left_out": change.left_out,
            "verdict": change.verdict,
        }

    print_json(
        {
            "setup": [{"name": name, "a": old, "b": new} for name, old, new in setup],
            "cases": [row(change) for change in changes.cases],
            "launches_needed": changes.launches_needed,
            "unfinished": [gap.lack for gap in changes.gaps],
        }
    )
