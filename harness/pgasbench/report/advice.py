"""The answer in plain sentences: what is fastest, by how much, and where the ranking flips."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from more_itertools import map_reduce

from pgasbench.analysis import selection, wording
from pgasbench.analysis.curves import LAYOUT_AXES
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest, Standing
from pgasbench.analysis.statistics import MIN_LAUNCHES, paired_speedup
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
class _Lead:
    """Neighbouring settings in all of which one contender is fastest or tied with the fastest."""

    leader: str
    contests: list[Contest]


def advise(contests: Sequence[Contest]) -> Iterator[Advice]:
    """Answer for each ranked pattern, and apart from that for its simulations."""
    groups = map_reduce(
        (contest for contest in contests if contest.example.pattern.ranked),
        lambda each: each.example.case.pattern + f", {SIMULATED}" * each.example.simulated,
    )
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
    if (side := speedup.side()) == "no interval":
        return f": {wording.ratio(speedup)} the speed of {baseline}, in too few launches to be sure"
    ratio = wording.ratio(speedup)
    lead = f": {ratio} as fast as" if side == "above" else ", with no clear lead over"
    return f"{lead} {baseline} {wording.bounds(speedup)}".rstrip()


def _against_runner_up(contest: Contest, best: Standing, names: Collection[str]) -> str:
    others = [each for each in contest.ranking if each is not best]
    if not others or others[0].outcome is best.baseline:
        return ""
    second = others[0].outcome
    lead = paired_speedup(best.outcome.times, second.times)
    takes = f", which takes {wording.ratio(lead)} as long" if lead else ""
    return f" Next is {wording.contender(second, names)}{takes}."


def _flips(contests: Sequence[Contest], names: Collection[str]) -> Iterator[Sentence]:
    """Follow each parameter, and the layout, with all else held fixed."""
    contests = [contest for contest in contests if len(contest.ranking) > 1]
    for along in sorted(names, key=lambda name: (name in LAYOUT_AXES, name)):
        series = selection.series(contests, along, 2)
        if not series:
            continue
        sure = [each for each in series if all(map(_is_sure, each))]
        stretches = [part for each in sure for part in _comparable(_leads(each, names), names)]
        flipping = [leads for leads in stretches if len(leads) > 1]
        for leads in selection.spread(flipping, MAX_SWEEPS):
            yield _flip(leads, along, names)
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


def _leads(series: Sequence[Contest], names: Collection[str]) -> list[_Lead]:
    """Cut a series only where every leader so far is beaten, so that noise makes no flip."""
    leads: list[_Lead] = []
    totals: dict[str, float] = {}
    for contest in series:
        here = _leaders(contest, names)
        lasting = {name: total + here[name] for name, total in totals.items() if name in here}
        contests = leads.pop().contests if lasting else []
        contests.append(contest)
        totals = lasting or here
        leads.append(_Lead(min(totals, key=totals.__getitem__), contests))
    return leads


def _comparable(leads: Sequence[_Lead], names: Collection[str]) -> list[list[_Lead]]:
    """Part the leads where a lead changed hands only because one of the two has no time."""

    def ran(held: _Lead, contest: Contest) -> bool:
        return any(held.leader == wording.contender(e.outcome, names) for e in contest.ranking)

    stretches = [[leads[0]]]
    for earlier, later in pairwise(leads):
        if not (ran(earlier, later.contests[0]) and ran(later, earlier.contests[-1])):
            stretches.append([])
        stretches[-1].append(later)
    return stretches


def _flip(leads: Sequence[_Lead], along: str, names: Collection[str]) -> Sentence:
    def at(outcome: Outcome) -> str:
        return wording.place_on(outcome, along)

    first, second = leads[:2]
    last_before, first_after = first.contests[-1].example, second.contests[0].example
    fixed = wording.held_fixed([c.example for held in leads for c in held.contests], along, names)
    parts = [f"{first.leader} leads up to {at(last_before)}"]
    for held in leads[1 : MAX_FLIPS + 1]:
        parts.append(f"{held.leader} from {at(held.contests[0].example)}")
    if (more := len(leads) - 1 - MAX_FLIPS) > 0:
        parts.append(f"and {wording.plural(more, 'more change')} after that")
    return Sentence(
        f"With {fixed}, the ranking " if fixed else "The ranking ",
        f"flips between {at(last_before)} and {at(first_after)}",
        f": {', '.join(parts)}.",
    )
