"""The answer in plain sentences: what is fastest, by how much, and where the ranking flips."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pgasbench.analysis import selection, wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest, Standing
from pgasbench.analysis.statistics import MIN_LAUNCHES, paired_speedup, within_margin
from pgasbench.report import findings
from pgasbench.results.records import SIMULATED

MAX_WINNERS = 3
MAX_SWEEPS = 4
MAX_FLIPS = 3


@dataclass(frozen=True)
class Sentence:
    """Text with one stressed part."""

    before: str
    stressed: str = ""
    after: str = ""

    def __str__(self) -> str:
        return self.before + self.stressed + self.after


@dataclass(frozen=True)
class Advice:
    """What to use for one pattern."""

    title: str
    summary: str
    sentences: list[Sentence]


@dataclass(frozen=True)
class _Reign:
    """Neighbouring settings in all of which one contender is fastest or tied with the fastest."""

    leader: str
    contests: list[Contest]


def advise(contests: Sequence[Contest]) -> Iterator[Advice]:
    """Answer for each ranked pattern, and apart from that for its simulations."""
    groups = defaultdict(list)
    for contest in contests:
        example = contest.example
        if example.pattern.ranked:
            suffix = f", {SIMULATED}" if example.simulated else ""
            groups[example.case.pattern + suffix].append(contest)
    for title, group in groups.items():
        yield Advice(title, group[0].example.pattern.summary, list(_sentences(group)))


def _sentences(contests: Sequence[Contest]) -> Iterator[Sentence]:
    ranked = [contest for contest in contests if contest.fastest]
    if not ranked:
        reasons = dict.fromkeys(map(findings.why_unranked, contests))
        yield Sentence(f"There is no winner ({'; '.join(reasons)}).")
        return
    names = wording.varying(each.outcome for contest in ranked for each in contest.timed)
    if len(ranked) > MAX_WINNERS:
        wins = Counter(name for contest in ranked for name in _leaders(contest, names))
        name, count = wins.most_common(1)[0]
        share = f"{count:,} of {len(ranked):,} settings"
        yield Sentence("", name, f" is fastest or tied with the fastest in {share}.")
    for contest in selection.spread(ranked, MAX_WINNERS):
        if contest.fastest:
            yield _winner(contest, contest.fastest, names)
    yield from _flips(ranked, names)


def _winner(contest: Contest, best: Standing, names: Collection[str]) -> Sentence:
    outcome = best.outcome
    setting = wording.setting(outcome, {*names, *list(outcome.setting)[:1]})
    time = wording.duration(selection.time_of(best))
    claim = "has the lowest median" if contest.tied else "is fastest"
    rest = f" {claim}, at {time} a step{_against_baseline(best, names)}."
    if len(contest.ranking) == 1:
        rest = f" takes {time} a step, and has no rival to be ranked against."
    elif contest.tied:
        tied = [wording.contender(each.outcome, names) for each in contest.tied]
        rest += f" Not clearly slower: {wording.some(tied)}."
    else:
        rest += _against_runner_up(contest, best, names)
    return Sentence(f"With {setting}, " if setting else "", wording.contender(outcome, names), rest)


def _against_baseline(best: Standing, names: Collection[str]) -> str:
    if best.baseline is None or best.speedup is None:
        return "; no two-sided MPI was timed beside it"
    if best.is_baseline:
        return ": that is two-sided MPI itself"
    baseline, speedup = wording.contender(best.baseline, names), best.speedup
    if best.outcome.simulated:
        if within_margin(speedup.value):
            return f", with no clear lead over {baseline}"
        return f": {wording.ratio(speedup)} as fast as {baseline}"
    if speedup.interval is None:
        return f": {wording.ratio(speedup)} the speed of {baseline}, in too few launches to be sure"
    if speedup.clearly_above_one:
        return f": {wording.ratio(speedup)} as fast as {baseline} {wording.bounds(speedup)}"
    return f", with no clear lead over {baseline} {wording.bounds(speedup)}"


def _against_runner_up(contest: Contest, best: Standing, names: Collection[str]) -> str:
    others = [each for each in contest.ranking if each is not best]
    if not others or others[0].outcome is best.baseline:
        return ""
    second = others[0].outcome
    lead = paired_speedup(best.outcome.times, second.times)
    takes = f", which takes {wording.ratio(lead)} as long" if lead else ""
    return f" Next is {wording.contender(second, names)}{takes}."


def _flips(contests: Sequence[Contest], names: Collection[str]) -> Iterator[Sentence]:
    """Follow each parameter, and the ranks, with all else held fixed."""
    contests = [contest for contest in contests if len(contest.ranking) > 1]
    for along in sorted(names, key=lambda name: (name == "ranks", name)):
        series = selection.series(contests, along, 2)
        if not series:
            continue
        sure = [each for each in series if all(map(_is_sure, each))]
        stretches = [part for each in sure for part in _comparable(_reigns(each, names), names)]
        flipping = [reigns for reigns in stretches if len(reigns) > 1]
        for reigns in selection.spread(flipping, MAX_SWEEPS):
            yield _flip(reigns, along, names)
        if len(flipping) > MAX_SWEEPS:
            more = wording.plural(len(flipping) - MAX_SWEEPS, "more setting")
            yield Sentence(f"It also flips along {along} in {more}.")
        if len(sure) < len(series):
            yield Sentence(f"To see a flip along {along} takes {MIN_LAUNCHES} launches of a case.")
        elif len(stretches) > len(sure):
            yield Sentence(f"Along {along}, the leaders were not all timed at each value.")
        elif not flipping:
            yield Sentence(f"The lead does not clearly change with {along}.")


def _is_sure(contest: Contest) -> bool:
    enough = (len(each.outcome.times) >= MIN_LAUNCHES for each in contest.ranking[:2])
    return contest.example.simulated or all(enough)


def _leaders(contest: Contest, names: Collection[str]) -> dict[str, float]:
    """The fastest and those tied with it, each with the logarithm of its time."""
    return {
        wording.contender(each.outcome, names): math.log(selection.time_of(each))
        for each in (*contest.ranking[:1], *contest.tied)
    }


def _reigns(series: Sequence[Contest], names: Collection[str]) -> list[_Reign]:
    """Cut a series only where every leader so far is beaten, so that noise makes no flip."""
    reigns: list[_Reign] = []
    totals: dict[str, float] = {}
    for contest in series:
        here = _leaders(contest, names)
        lasting = {name: total + here[name] for name, total in totals.items() if name in here}
        contests = reigns.pop().contests if lasting else []
        contests.append(contest)
        totals = lasting or here
        reigns.append(_Reign(min(totals, key=totals.__getitem__), contests))
    return reigns


def _comparable(reigns: Sequence[_Reign], names: Collection[str]) -> list[list[_Reign]]:
    """Part the reigns where a lead changed hands only because one of the two has no time."""

    def ran(reign: _Reign, contest: Contest) -> bool:
        return any(reign.leader == wording.contender(e.outcome, names) for e in contest.ranking)

    stretches = [[reigns[0]]]
    for earlier, later in pairwise(reigns):
        if not (ran(earlier, later.contests[0]) and ran(later, earlier.contests[-1])):
            stretches.append([])
        stretches[-1].append(later)
    return stretches


def _flip(reigns: Sequence[_Reign], along: str, names: Collection[str]) -> Sentence:
    def at(outcome: Outcome) -> str:
        return wording.coordinate(outcome, along)

    first, second = reigns[:2]
    last_before, first_after = first.contests[-1].example, second.contests[0].example
    fixed = wording.setting(last_before, {*names} - {along, *["nodes"] * (along == "ranks")})
    parts = [f"{first.leader} leads up to {at(last_before)}"]
    for reign in reigns[1 : MAX_FLIPS + 1]:
        parts.append(f"{reign.leader} from {at(reign.contests[0].example)}")
    if (more := len(reigns) - 1 - MAX_FLIPS) > 0:
        parts.append(f"and {wording.plural(more, 'more change')} after that")
    return Sentence(
        f"With {fixed}, the ranking " if fixed else "The ranking ",
        f"flips between {at(last_before)} and {at(first_after)}",
        f": {', '.join(parts)}.",
    )
