"""`pgasbench compare`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, get_args

from typer import Argument, Exit, Option

from pgasbench.analysis import regression, wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.reading import read_sides
from pgasbench.analysis.regression import DEFAULT_MARGIN, Change, Changes, Verdict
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
from pgasbench.results import junit
from pgasbench.results.store import Run

SLOWER = 1
FAILING: tuple[Verdict, ...] = ("slower", "failed")
UNJUDGED: tuple[Verdict, ...] = ("undecided", "cores moved", "disturbed", "other set-up")
PICTURE = "compare.png"
STRAYING = (
    "* The ratio is the median over all pairs of a launch of A and one of B. Where launches "
    "scatter or fall into clusters, that differs from the ratio of the two medians beside it."
)
DRIFT = (
    "A machine that was busier during B looks the same. If it is shared, make short runs of "
    "both sides in turn, into a folder for each side, and compare the two folders."
)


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
        write_checks(list(_checks(changes)))
    if as_json:
        _print_document(changes, setup)
    else:
        _print_setup(setup)
        _print_cases(changes)
    doubts = changes.doubts()
    if fail_if_slower is None:
        for doubt in doubts:
            warn(doubt)
    elif bad := changes.having(*FAILING):
        complain(f"{plural(len(bad), 'case')} of {second} got slower or failed.")
        if changes.having("slower") and not changes.only_simulated:
            say(DRIFT)
        raise Exit(SLOWER)
    elif doubts:
        complain(" ".join(["The check could not tell.", *doubts]))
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


def _checks(changes: Changes) -> Iterator[junit.Check]:
    yield from map(_check, changes.cases)
    for gap in changes.gaps:
        yield junit.Check("runs", f"{gap.folder} is finished", "error", str(gap))
    if not changes.compared:
        yield junit.Check("runs", "a case has a time in both", "error", "None has.")


def _check(change: Change) -> junit.Check:
    case, (before, after) = change.example, _times(change)
    told = f"{change.verdict}: {before} in A, {after} in B"
    told += f", {wording.bounded(change.ratio)}" if change.ratio else ""
    told += f". {case.case.reason}" if change.verdict == "failed" else ""
    name = f"{wording.contender(case)}, {wording.setting(case)}"
    check = junit.Check(case.case.pattern, name, "passed", told)
    if change.verdict in (*FAILING, "missing"):
        return check._replace(result="failure")
    return check._replace(result="error") if change.verdict in UNJUDGED else check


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


def _print_setup(differences: Sequence[tuple[str, str, str]]) -> None:
    if not differences:
        results.print("The runs record the same set-up.")
        return
    rows = table("set-up", "A", "B")
    for name, *values in differences:
        rows.add_row(name, *(value or wording.DASH for value in values))
    results.print(rows)


def _print_cases(changes: Changes) -> None:
    order = get_args(Verdict)
    rows = table("case", "A", "B", "B / A", "verdict")
    for change in sorted(changes.cases, key=lambda each: order.index(each.verdict)):
        rows.add_row(
            wording.case(change.example),
            *_times(change),
            wording.bounded(change.ratio) + " *" * change.strays,
            change.verdict,
            style="red" if change.verdict in FAILING else None,
        )
    results.print(rows)
    counts = Counter(change.verdict for change in changes.cases)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in order if counts[verdict])
    comparisons = plural(changes.compared, "comparison")
    basis = f"Each interval has 95% confidence. `slower` and `faster` allow for {comparisons}"
    if changes.only_simulated:
        basis = "Simulated times have no noise"
    results.print(
        f"Cases: {tally or 'none was timed'}. {basis}. The margin is {100 * changes.margin:g}%."
    )
    if any(each.strays for each in changes.cases):
        results.print(STRAYING)
    if uneven := sum(each.left_out > 0 for each in changes.cases):
        results.print(
            f"In {plural(uneven, 'case')} the latency between the ranks' cores changed "
            "from launch to launch. Only the launches with a similar latency count."
        )


def _times(change: Change) -> list[str]:
    return [
        wording.duration(seconds) if seconds else side.case.status if side else wording.DASH
        for side, seconds in zip((change.before, change.after), change.medians, strict=True)
    ]


def _print_document(changes: Changes, setup: Sequence[tuple[str, str, str]]) -> None:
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
