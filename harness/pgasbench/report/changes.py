"""The comparison of two runs in words, and as JUnit's checks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from pgasbench.analysis import wording
from pgasbench.analysis.regression import FAILING, UNJUDGED, Change, Changes, ChangeStatus
from pgasbench.analysis.statistics import MOST_LAUNCHES
from pgasbench.base.words import plural
from pgasbench.results import junit
from pgasbench.results.records import DISTURBED

DRIFT = (
    "A machine that was busier during B looks the same. If it is shared, make short runs of "
    "both sides in turn, into a folder for each side, and compare the two folders."
)
_STRAYING = (
    "* The ratio is the median over all pairs of a launch of A and one of B. Where launches "
    "scatter or fall into clusters, that differs from the ratio of the two medians beside it."
)
_WORST_FIRST: Sequence[ChangeStatus] = get_args(ChangeStatus)


def worst_first(changes: Changes) -> list[Change]:
    return sorted(changes.cases, key=lambda change: _WORST_FIRST.index(change.verdict))


def cells(change: Change) -> list[str]:
    """Word a row: the case, its time in A and in B, their ratio, and the verdict."""
    ratio = wording.bounded(change.ratio) + (" *" if change.strays else "")
    return [wording.case(change.example), *_times(change), ratio, change.verdict]


def notes(changes: Changes) -> Iterator[str]:
    """Yield the paragraphs under the table."""
    counts = Counter(change.verdict for change in worst_first(changes))
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    if changes.only_simulated:
        basis = "Simulated times have no noise"
    else:
        comparisons = plural(changes.compared, "comparison")
        basis = f"Each interval has 95% confidence. `slower` and `faster` allow for {comparisons}"
    margin = wording.percent(changes.margin)
    yield f"Cases: {tally or 'none was timed'}. {basis}. The margin is {margin}."
    if any(change.strays for change in changes.cases):
        yield _STRAYING
    if uneven := sum(change.left_out > 0 for change in changes.cases):
        yield (
            f"In {plural(uneven, 'case')} the latency between the ranks' cores changed "
            "from launch to launch. Only the launches with a similar latency count."
        )


def doubts(changes: Changes) -> Iterator[str]:
    """Say why finding nothing slower does not mean that nothing is."""
    if changes.gaps:
        yield "A run is unfinished, so cases may be missing from both."
    if undecided := changes.having("undecided"):
        yield (
            f"In {len(undecided)} of {plural(changes.compared, 'comparison')}, B may or may not be "
            f"more than {wording.percent(changes.margin)} slower. "
            + _how_to_decide(changes.launches_needed)
        )
    if moved := changes.having("cores moved"):
        yield (
            f"In {plural(len(moved), 'case')} the latency between the ranks' cores "
            "differs more than twofold, so the runs measured different placements. Check the "
            "binding; on a virtual machine, repeat both runs."
        )
    if disturbed := changes.having("disturbed"):
        yield (
            f"In {plural(len(disturbed), 'case')} a run is marked {' or '.join(DISTURBED)}, so "
            "its times are not the runtime's. Remove the cause, and repeat that run."
        )
    if unmatched := changes.having("other set-up"):
        yield (
            f"B has {plural(len(unmatched), 'case')} of A in a further set-up, which A "
            "lacks. Keep one set-up in each folder."
        )
    if missing := changes.having("missing"):
        yield (
            f"B has no time for {plural(len(missing), 'case')} of A. "
            "Resume B if it was stopped, or repeat A's study with `pgasbench run DIR`."
        )
    elif not changes.compared:
        yield "No case has a time in both runs: each failed in one, or was only checked."


def _how_to_decide(launches: int | None) -> str:
    if launches is None:
        return (
            f"No count of launches up to {MOST_LAUNCHES} would decide: a ratio is too "
            "near the margin for this noise. Use a quieter machine, or another margin."
        )
    return (
        f"Deciding would take about {launches} launches a side: "
        f"repeat both with `pgasbench run DIR --launches {launches}`."
    )


def checks(changes: Changes) -> Iterator[junit.Check]:
    yield from map(_check, changes.cases)
    for gap in changes.gaps:
        yield junit.Check("runs", f"{gap.folder} is finished", "error", str(gap))
    if not changes.compared:
        yield junit.Check("runs", "a case has a time in both", "error", "None has.")


def _check(change: Change) -> junit.Check:
    outcome = change.example
    before, after = _times(change)
    text = f"{change.verdict}: {before} in A, {after} in B"
    if change.ratio:
        text += f", {wording.bounded(change.ratio)}"
    if change.verdict == "failed":
        text += f". {outcome.case.reason}"
    name = f"{wording.contender(outcome)}, {wording.setting(outcome)}"
    check = junit.Check(outcome.case.pattern, name, "passed", text)
    if change.verdict in (*FAILING, "missing"):
        return check._replace(result="failure")
    return check._replace(result="error") if change.verdict in UNJUDGED else check


def _times(change: Change) -> Iterator[str]:
    for side, seconds in zip((change.before, change.after), change.medians, strict=True):
        if seconds:
            yield wording.duration(seconds)
        else:
            yield side.case.status if side else wording.DASH
