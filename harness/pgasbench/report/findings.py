"""What a report says first: the winner of each contest, and what failed or was left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest
from pgasbench.results.records import FAILURES
from pgasbench.results.repeat import repeat_line
from pgasbench.results.store import Run, read_launches, read_log

LOG_LINES = 20
"""From each end of a log."""
LOG_WIDTH = 400
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


@dataclass(frozen=True)
class Answer:
    """One contest in words. Only `setting` and `fastest` are filled where nothing is ranked."""

    setting: str
    fastest: str
    tied: tuple[str, ...] = ()
    seconds: str = ""
    rate: str = ""
    times_floor: str = ""
    verdict: str = ""
    baseline: str = ""
    marks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Trouble:
    """Cases of one stack that ended in the same way for the same reason, or a whole stack."""

    status: str
    subject: str
    reason: str
    run: Run | None = None
    log: str = ""
    repeat: str = ""
    """The command that checks the first of the cases again."""


@dataclass(frozen=True)
class Places:
    """Launches of one stack whose ranks ran in the same places."""

    stack: str
    launches: int
    ranks: int
    hosts: dict[str, str]
    """Per host, its ranks and their CPUs in words."""


def answers(
    contests: Sequence[Contest], said_once: Collection[str] = (), most: int | None = None
) -> list[Answer]:
    """Word the first `most` contests of a pattern, without the marks that are said once."""
    names = wording.varying(each.outcome for contest in contests for each in contest.standings)
    return [_answer(contest, names, said_once) for contest in contests[:most]]


def time_grid(contest: Contest) -> list[list[str]]:
    """Lay out an unranked contest's times: a row of stacks, then a row for each variant."""
    cells = {
        (wording.variant(each), each.case.stack): (
            wording.duration(each.seconds.value) if each.seconds else each.case.status
        )
        for each in (standing.outcome for standing in contest.standings)
    }
    stacks = sorted({stack for _, stack in cells})
    variants = dict.fromkeys(variant for variant, _ in cells)
    example = contest.example
    return [
        [f"{example.case.pattern}, {wording.setting(example)}", *stacks],
        *([name, *(cells.get((name, stack), "") for stack in stacks)] for name in variants),
    ]


def unranked(contests: Sequence[Contest]) -> list[Contest]:
    """Return the timed contests whose variants are different operations."""
    return [each for each in contests if each.timed and not each.example.pattern.ranked]


def grid_marks(contest: Contest) -> str:
    """Say where an unranked contest's numbers came from, stack by stack."""
    return wording.marks_by_stack([standing.outcome for standing in contest.timed])


def headline_marks(contests: Sequence[Contest]) -> list[str]:
    """Return the marks that all winners and their baselines share, which are said once."""
    winners = [contest.fastest for contest in contests if contest.fastest]
    baselines = [each.baseline for each in winners if each.baseline]
    return wording.common_marks([*(each.outcome for each in winners), *baselines])


def troubles(runs: Sequence[Run], outcomes: Sequence[Outcome]) -> list[Trouble]:
    """List the failed cases, then the unsupported ones, then the stacks that were skipped."""
    amiss = (each for each in outcomes if each.case.status != "ok")
    groups = map_reduce(amiss, lambda o: (o.case.status, o.case.stack, o.case.reason, o.simulated))
    found = [_trouble(group) for group in groups.values()]
    found.sort(key=lambda trouble: trouble.status not in FAILURES)
    used = {outcome.case.stack for outcome in outcomes}
    skipped = {
        stack.name: Trouble("skipped", stack.name, stack.reason)
        for run in runs
        for stack in run.info.stacks
        if not stack.usable and stack.name not in used
    }
    return [*found, *skipped.values()]


def log_excerpt(trouble: Trouble) -> str:
    """Return the end of a failed launch's output, without the records of cases that were right."""
    text = read_log(trouble.run, trouble.log) if trouble.run and trouble.log else None
    if text is None:
        return ""
    lines: list[str] = []
    for line in _ESCAPES.sub("", text).splitlines():
        if not (line.startswith('{"record":"sample"') and '"status":"ok"' in line):
            lines.append(line if len(line) <= LOG_WIDTH else line[:LOG_WIDTH] + " ...")
        elif lines and lines[-1].startswith('{"record":"start"'):
            lines.pop()
    if len(lines) > 2 * LOG_LINES:  # the cause often comes first, and a backtrace after it
        lines[LOG_LINES:-LOG_LINES] = [f"... {len(lines) - 2 * LOG_LINES:,} lines left out ..."]
    return "\n".join(lines) or "(empty)"


def repeat(outcome: Outcome) -> str:
    """Return the command that checks a failed case again, where the harness launched it."""
    case, info = outcome.case, outcome.worst.run.info
    launched = any(stack.name == case.stack and stack.launch_lines for stack in info.stacks)
    if case.repeat or case.status not in FAILURES or not launched:
        return case.repeat
    # Only the comparison of digests found this one wrong. Merging may have numbered its stack.
    named = case.but(stack=re.sub(r" #\d+$", "", case.stack))
    return repeat_line(named, info.study, case.hosts if info.study.get("hosts") else ())


def layouts(run: Run) -> list[Places]:
    """Say where every rank of a run's launches ran."""
    alike = Counter(
        (launch.stack, launch.hosts, launch.placement)
        for launch in read_launches(run.folder)
        if launch.placement
    )
    found = []
    for (stack, hosts, placement), launches in alike.items():
        places = defaultdict(list)
        for rank, place in enumerate(placement):
            places[place.node].append(f"{rank}: {place.cpus or 'unknown'}")
        by_host = {host: "; ".join(places[node]) for node, host in enumerate(hosts)}
        found.append(Places(stack, launches, len(placement), by_host))
    return sorted(found, key=lambda layout: (layout.stack, layout.ranks))


def scope(outcomes: Sequence[Outcome]) -> str:
    """Say in a sentence how much ran and how much of it was right."""
    if not outcomes:
        return "No case ran."
    right = sum(outcome.case.status == "ok" for outcome in outcomes)
    stacks = wording.plural(len({outcome.case.stack for outcome in outcomes}), "stack")
    ranks = sorted({outcome.case.ranks for outcome in outcomes})
    listed = ", ".join([*map(str, ranks[:-1]), wording.plural(ranks[-1], "rank")])
    cases = wording.plural(len(outcomes), "case")
    return f"{right:,} of {cases} checked and right, on {stacks} and {listed}."


def _answer(contest: Contest, names: Collection[str], said_once: Collection[str]) -> Answer:
    setting = wording.setting(contest.example, names)
    best = contest.fastest
    if best is None or best.outcome.seconds is None or best.outcome.rate is None:
        return Answer(setting, why_unranked(contest))
    outcome = best.outcome
    marks = dict.fromkeys([*outcome.marks, *(best.baseline.marks if best.baseline else ())])
    return Answer(
        setting=setting,
        fastest=wording.contender(outcome, names),
        tied=tuple(wording.contender(each.outcome, names) for each in contest.tied),
        seconds=wording.duration(best.outcome.seconds.value),
        rate=f"{wording.count(best.outcome.rate.value)} {outcome.unit}",
        times_floor=wording.times_floor(outcome),
        verdict=wording.verdict(best) or "no baseline was timed",
        baseline=(
            wording.contender(best.baseline, names)
            if best.baseline and not best.is_baseline
            else ""
        ),
        marks=tuple(
            mark if mark in outcome.marks else f"baseline: {mark}"
            for mark in marks
            if mark not in said_once
        ),
    )


def why_unranked(contest: Contest) -> str:
    """Say why a contest has no winner."""
    if contest.timed and not contest.example.pattern.ranked:
        return "different operations: no ranking"
    if contest.timed:
        return "oversubscribed: no ranking"
    right = any(each.outcome.case.status == "ok" for each in contest.standings)
    return "checked, not timed" if right else "no case was right"


def _trouble(group: Sequence[Outcome]) -> Trouble:
    first, case = group[0], group[0].case
    if len(group) == 1:
        subject = f"{case.pattern}/{wording.contender(first)}, {wording.brief_setting(first)}"
    else:
        variants = dict.fromkeys(f"{each.case.pattern}/{each.case.variant}" for each in group)
        subject = f"{', '.join(variants)} on {case.stack} ({len(group)} cases)"
        if len({wording.setting(each) for each in group}) == 1:
            subject += f", {wording.brief_setting(first)}"
    log = case.log if case.status in FAILURES else ""
    return Trouble(case.status, subject, case.reason, first.worst.run, log, repeat(first))
