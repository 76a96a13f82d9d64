"""The choice for each contest, and what failed or was left out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import itemgetter

from more_itertools import map_reduce, unique_everseen

from pgasbench.analysis import wording
from pgasbench.analysis.baseline import TWO_SIDED
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest, Standing, lead
from pgasbench.analysis.recommendation import best_of_each, recommend
from pgasbench.base.words import plural
from pgasbench.results.records import FAILURES, Diagnosis, Sample
from pgasbench.results.repeat import repeat_line, run_line
from pgasbench.results.store import Run, gaps_of, read_launches


@dataclass(frozen=True)
class Answer:
    """One contest in words. Only `setting` and `fastest` are filled where nothing is ranked."""

    setting: str
    fastest: str
    close: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Those that the fastest is equal to or undecided against, under that verdict."""
    seconds: str = ""
    rate: str = ""
    times_floor: str = ""
    verdict: str = ""
    baseline: str = ""
    marks: tuple[str, ...] = ()
    standing: Standing | None = None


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
    count: str = ""
    """How many of their launches ended so."""
    case: Sample | None = None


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


def baseline_of(contests: Sequence[Contest]) -> str:
    """Name what these contests' ratios are against."""
    names = {str(contest.baseline) for contest in contests if contest.fastest}
    return names.pop() if len(names) == 1 else "the baseline" if names else str(TWO_SIDED)


def headline_marks(contests: Sequence[Contest]) -> list[str]:
    """Return the marks that all recommended cases and their baselines share, to be said once."""
    winners = [recommend(contest) for contest in contests if contest.ranking]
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


def repeat(outcome: Outcome) -> str:
    """Return the command that checks a failed case again, where the harness launched it."""
    case, info = outcome.case, outcome.worst.run.info
    launched = any(stack.name == case.stack and stack.launch_lines for stack in info.stacks)
    if case.repeat or case.status not in FAILURES or not launched:
        return case.repeat
    # Only the comparison of digests found this one wrong.
    return repeat_line(case, info.study, _named_hosts(outcome))


def again(outcomes: Sequence[Outcome], launches: int) -> str:
    """Return the command that times these cases of one contest in more launches."""
    run = outcomes[0].worst.run
    folder = folder_of(outcomes[0])
    own = run.info.study.get("variants_from") if any(o.variant.like for o in outcomes) else None
    more = [
        ("--variants-from", own and f"{folder}/{own}"),
        ("--seconds", run.info.study.get("seconds")),
        ("--launches", launches),
    ]
    cases = [each.case for each in outcomes]
    return run_line(cases, run.info.study, _named_hosts(outcomes[0]), folder, more)


def folder_of(outcome: Outcome) -> str:
    """Name a case's run for a command. A page holds no absolute path."""
    folder = outcome.worst.run.folder
    return folder.name if folder.is_absolute() else str(folder)


def _named_hosts(outcome: Outcome) -> tuple[str, ...]:
    return outcome.case.hosts if outcome.worst.run.info.study.get("hosts") else ()


def diagnoses(runs: Sequence[Run]) -> list[Diagnosis]:
    """Return what `doctor` would have said of these runs' stacks, once each."""
    found = (each for run in runs for each in run.info.diagnoses)
    return list(unique_everseen(found, lambda each: (each.stack, each.kind)))


def warnings(runs: Sequence[Run]) -> list[str]:
    """A warning cites a log inside its run, so among several runs it names that one."""
    return [
        f"{run.folder.resolve().name}: {warning}" if len(runs) > 1 else warning
        for run in runs
        for warning in run.warnings
    ]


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
            domain = f" (NUMA {place.domains})" * bool(place.domains)
            places[place.node].append(f"{rank}: {place.cpus or 'unknown'}{domain}")
        by_host = {host: "; ".join(places[node]) for node, host in enumerate(hosts)}
        found.append(Places(stack, launches, len(placement), by_host))
    return sorted(found, key=lambda layout: (layout.stack, layout.ranks))


def scope(runs: Sequence[Run], outcomes: Sequence[Outcome]) -> str:
    """Say in a sentence how much ran and how much of it was right."""
    if not outcomes:
        return "No case ran."
    right = sum(outcome.case.status == "ok" for outcome in outcomes)
    stacks = plural(len({outcome.case.stack for outcome in outcomes}), "stack")
    ranks = sorted({outcome.case.ranks for outcome in outcomes})
    listed = ", ".join([*map(str, ranks[:-1]), plural(ranks[-1], "rank")])
    cases = plural(len(outcomes), "case")
    start = "Unfinished. So far, " if gaps_of(runs) else ""
    return f"{start}{right:,} of {cases} checked and right, on {stacks} and {listed}."


def _answer(contest: Contest, names: Collection[str], said_once: Collection[str]) -> Answer:
    setting = wording.setting(contest.example, names)
    best = recommend(contest) if contest.ranking else None
    if best is None or best.outcome.seconds is None or best.outcome.rate is None:
        return Answer(setting, why_unranked(contest))
    outcome = best.outcome
    marks = dict.fromkeys([*outcome.marks, *(best.baseline.marks if best.baseline else ())])
    return Answer(
        standing=best,
        setting=setting,
        fastest=wording.contender(outcome, names),
        close=_close(outcome, contest, names),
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


def _close(
    fastest: Outcome, contest: Contest, names: Collection[str]
) -> tuple[tuple[str, tuple[str, ...]], ...]:
    rivals = (each.outcome for each in best_of_each(contest) if each.outcome is not fastest)
    ratios = ((lead(fastest, each), wording.contender(each, names)) for each in rivals)
    judged = ((x.verdict(), name) for x, name in ratios if x.side() != "no interval")
    found = map_reduce(judged, itemgetter(0), itemgetter(1))
    return tuple((word, tuple(found[word])) for word in ("equal", "undecided") if word in found)


def why_unranked(contest: Contest) -> str:
    """Say why a contest has no winner."""
    if contest.timed and not contest.example.pattern.ranked:
        return "different operations: no ranking"
    if contest.timed:
        caveats = dict.fromkeys(each.outcome.caveat for each in contest.timed)
        return f"{', '.join(caveats)}: no ranking"
    right = any(each.outcome.case.status == "ok" for each in contest.standings)
    return "checked, not timed" if right else "no case was right"


def _trouble(group: Sequence[Outcome]) -> Trouble:
    first, case = group[0], group[0].case
    if len(group) == 1:
        subject = wording.case(first)
    else:
        variants = dict.fromkeys(f"{each.case.pattern}/{each.case.variant}" for each in group)
        subject = f"{', '.join(variants)} on {case.stack} ({len(group)} cases)"
        if len({wording.setting(each) for each in group}) == 1:
            subject += f", {wording.brief_setting(first)}"
    log = case.log if case.status in FAILURES else ""
    statuses = [seen.sample.status for each in group for seen in each.observations]
    failed = sum(status in FAILURES for status in statuses)
    count = f"{failed:,} of {plural(len(statuses), 'launch')} failed" * bool(failed)
    run = first.worst.run
    return Trouble(case.status, subject, case.reason, run, log, repeat(first), count, case)
