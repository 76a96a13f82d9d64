"""What holds across a pattern's settings: who leads most often, and where the leader changes."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from more_itertools import map_reduce

from pgasbench.analysis import selection, wording
from pgasbench.analysis.curves import LAYOUT_AXES
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.questions import ask, declarations
from pgasbench.analysis.ranking import Contest
from pgasbench.analysis.statistics import MIN_LAUNCHES
from pgasbench.base.words import plural
from pgasbench.report import findings
from pgasbench.report.answers import Opening, opening
from pgasbench.results.records import SIMULATED

MAX_OPENINGS = 3
MAX_SWEEPS = 4
MAX_FLIPS = 3
MARGIN_CHANGE = 1.25
"""A margin is worth a sentence if it clearly changes by more than this factor."""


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
    openings: list[Opening]
    """Of a spread of its settings."""
    settings: int
    along: list[Sentence]
    """How the answers to its questions change with a parameter."""


@dataclass(frozen=True)
class _Lead:
    """Neighbouring settings in all of which one contender is fastest, or not clearly beaten."""

    leader: str
    contests: list[Contest]


def advise(contests: Sequence[Contest]) -> Iterator[Advice]:
    """Answer for each ranked pattern, and apart from that for its simulations."""
    groups = map_reduce(
        (contest for contest in contests if contest.example.pattern.ranked),
        lambda each: each.example.case.pattern + f", {SIMULATED}" * each.example.simulated,
    )
    for title, group in groups.items():
        ranked = [contest for contest in group if contest.fastest]
        openings = list(map(opening, selection.spread(ranked, MAX_OPENINGS)))
        summary = group[0].example.pattern.summary
        along = list(_questions_along(ranked)) if ranked else []
        yield Advice(title, summary, list(_sentences(group)), openings, len(ranked), along)


def _sentences(contests: Sequence[Contest]) -> Iterator[Sentence]:
    ranked = [contest for contest in contests if contest.fastest]
    if not ranked:
        reasons = dict.fromkeys(map(findings.why_unranked, contests))
        yield Sentence(f"There is no winner ({'; '.join(reasons)}).")
        return
    names = wording.varying(each.outcome for contest in ranked for each in contest.timed)
    if len(ranked) > MAX_OPENINGS:
        wins = Counter(name for contest in ranked for name in _leaders(contest, names))
        name, count = wins.most_common(1)[0]
        share = f"{count:,} of {len(ranked):,} settings"
        yield Sentence("", name, f" is fastest, or not clearly beaten, in {share}.")
    yield from _flips(ranked, names)


def _questions_along(contests: Sequence[Contest]) -> Iterator[Sentence]:
    """How a question's answer changes with the parameter that is declared for it, on each stack."""
    names = wording.varying(each.outcome for contest in contests for each in contest.timed)
    for asked in declarations(contests[0].example.case.pattern).questions:
        if asked.along not in names:
            continue
        for series in selection.spread(selection.series(contests, asked.along, 2), MAX_SWEEPS):
            fixed = wording.held_fixed([each.example for each in series], asked.along, names)
            found = (q for each in series for q in ask(each) if q.topic == asked.topic)
            for stack, questions in map_reduce(found, lambda q: q.a.case.stack).items():
                first, last = (
                    f"{wording.bounded(each.speedup)} at {wording.place_on(each.a, asked.along)}"
                    for each in (questions[0], questions[-1])
                )
                if len(questions) > 1:
                    start = f"With {fixed}, on {stack}, " if fixed else f"On {stack}, "
                    yield Sentence(start, asked.topic, f" goes from {first} to {last}.")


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
            more = plural(len(flipping) - MAX_SWEEPS, "more setting")
            yield Sentence(f"It also flips along {along} in {more}.")
        if len(sure) < len(series):
            yield Sentence(f"To compare the ranking along {along}, use --launches {MIN_LAUNCHES}.")
        elif len(stretches) > len(sure):
            yield Sentence(f"Along {along}, the leaders were not all timed at each value.")
        elif not flipping:
            yield Sentence(f"The leader does not clearly change with {along}.")
            for (held,) in selection.spread(stretches, MAX_SWEEPS):
                yield from _margin(held, along, names)


def _margin(held: _Lead, along: str, names: Collection[str]) -> Iterator[Sentence]:
    """One leader may keep its place while its margin over the baseline melts."""
    cases = [
        (each.speedup, each.outcome)
        for contest in held.contests
        for each in contest.ranking
        if each.speedup and wording.contender(each.outcome, names) == held.leader
    ]
    if not cases:
        return
    least, most = (pick(cases, key=lambda case: case[0].value) for pick in (min, max))
    if most[0].side(MARGIN_CHANGE * least[0].value) == "above":
        fixed = wording.held_fixed([each.example for each in held.contests], along, names)
        ends = (f"{wording.bounded(x)} at {wording.place_on(at, along)}" for x, at in (most, least))
        yield Sentence(
            f"With {fixed}, the " if fixed else "The ",
            "margin",
            f" of {held.leader} over {held.contests[0].baseline} goes from {' to '.join(ends)}.",
        )


def _is_sure(contest: Contest) -> bool:
    enough = (len(each.outcome.times) >= MIN_LAUNCHES for each in contest.ranking[:2])
    return contest.example.simulated or all(enough)


def _leaders(contest: Contest, names: Collection[str]) -> dict[str, float]:
    """The fastest and those that it does not clearly beat, each with the logarithm of its time."""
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
        parts.append(f"and {plural(more, 'more change')} after that")
    return Sentence(
        f"With {fixed}, the ranking " if fixed else "The ranking ",
        f"flips between {at(last_before)} and {at(first_after)}",
        f": {', '.join(parts)}.",
    )
