"""What holds across a pattern's settings: who leads most often, and where the leader changes.

`names` are always the parameters and layout axes that tell the pattern's cases apart.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise

from more_itertools import map_reduce

from pgasbench.analysis import selection
from pgasbench.analysis.baseline import Baseline
from pgasbench.analysis.curves import LAYOUT_AXES
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.questions import Question, ask, declarations
from pgasbench.analysis.ranking import Contest, Standing
from pgasbench.analysis.statistics import MIN_LAUNCHES
from pgasbench.results.records import Value

MAX_SWEEPS = 4
MARGIN_CHANGE = 1.25
"""A margin is worth a remark if it clearly changes by more than this factor."""


@dataclass(frozen=True)
class Contender:
    """A variant with its tuning on a stack, which is the same from one setting to the next."""

    variant: str
    stack: str
    tuning: tuple[tuple[str, Value], ...]
    example: Outcome = field(compare=False)


@dataclass(frozen=True)
class Lead:
    """Neighbouring settings in all of which one contender is fastest, or not clearly beaten."""

    leader: Contender
    contests: tuple[Contest, ...]


@dataclass(frozen=True)
class MostWins:
    """The contender that leads in the most settings."""

    leader: Contender
    wins: int
    settings: int


@dataclass(frozen=True)
class Flip:
    """Two or more leads that follow each other along an axis."""

    along: str
    leads: tuple[Lead, ...]


@dataclass(frozen=True)
class MoreFlips:
    """The number of flips along an axis beyond those that are listed."""

    along: str
    count: int


class AxisState(Enum):
    TOO_FEW_LAUNCHES = auto()
    LEADERS_NOT_ALL_TIMED = auto()
    SAME_LEADER = auto()


@dataclass(frozen=True)
class AxisRemark:
    """Why an axis shows no flip, or may hide one."""

    along: str
    state: AxisState


@dataclass(frozen=True)
class MarginChange:
    """A leader keeps its place along an axis, while its speed-up clearly changes."""

    along: str
    lead: Lead
    baseline: Baseline
    widest: Standing
    narrowest: Standing


LeadFinding = MostWins | Flip | MoreFlips | AxisRemark | MarginChange


@dataclass(frozen=True)
class QuestionChange:
    """One question on one stack, at the two ends of a series of contests."""

    along: str
    contests: tuple[Contest, ...]
    first: Question
    last: Question


def most_wins(contests: Sequence[Contest], names: Collection[str]) -> MostWins:
    wins = Counter(leader for contest in contests for leader in _leaders(contest, names))
    ((leader, count),) = wins.most_common(1)
    return MostWins(leader, count, len(contests))


def lead_changes(contests: Sequence[Contest], names: Collection[str]) -> Iterator[LeadFinding]:
    """Follow each parameter, and the layout, with all else held fixed."""
    contested = [contest for contest in contests if len(contest.ranking) > 1]
    for along in sorted(names, key=lambda name: (name in LAYOUT_AXES, name)):
        if all_series := selection.series(contested, along, 2):
            yield from _along_axis(all_series, along, names)


def question_changes(
    contests: Sequence[Contest], names: Collection[str]
) -> Iterator[QuestionChange]:
    """Follow each question along the parameter that is declared for it, on each stack."""
    if not contests:
        return
    for declared in declarations(contests[0].example.case.pattern).questions:
        if declared.along not in names:
            continue
        for series in selection.spread(selection.series(contests, declared.along, 2), MAX_SWEEPS):
            asked = (q for contest in series for q in ask(contest) if q.declared == declared)
            for questions in map_reduce(asked, lambda question: question.a.case.stack).values():
                if len(questions) > 1:
                    yield QuestionChange(declared.along, tuple(series), questions[0], questions[-1])


def _along_axis(
    all_series: Sequence[Sequence[Contest]], along: str, names: Collection[str]
) -> Iterator[LeadFinding]:
    sure = [series for series in all_series if all(map(_has_enough_launches, series))]
    stretches = [part for series in sure for part in _comparable(_leads(series, names), names)]
    flips = [Flip(along, tuple(leads)) for leads in stretches if len(leads) > 1]
    yield from selection.spread(flips, MAX_SWEEPS)
    if len(flips) > MAX_SWEEPS:
        yield MoreFlips(along, len(flips) - MAX_SWEEPS)
    if len(sure) < len(all_series):
        yield AxisRemark(along, AxisState.TOO_FEW_LAUNCHES)
    elif len(stretches) > len(sure):
        yield AxisRemark(along, AxisState.LEADERS_NOT_ALL_TIMED)
    elif not flips:
        yield AxisRemark(along, AxisState.SAME_LEADER)
        for (lead,) in selection.spread(stretches, MAX_SWEEPS):
            if change := _margin_change(lead, along, names):
                yield change


def _margin_change(lead: Lead, along: str, names: Collection[str]) -> MarginChange | None:
    cases = [
        (standing.speedup, standing)
        for contest in lead.contests
        for standing in contest.ranking
        if standing.speedup and _contender(standing, names) == lead.leader
    ]
    if not cases:
        return None
    least, narrowest = min(cases, key=lambda case: case[0].value)
    most, widest = max(cases, key=lambda case: case[0].value)
    if most.side(MARGIN_CHANGE * least.value) != "above":
        return None
    return MarginChange(along, lead, lead.contests[0].baseline, widest, narrowest)


def _has_enough_launches(contest: Contest) -> bool:
    launches = (len(standing.outcome.times) for standing in contest.ranking[:2])
    return contest.example.simulated or min(launches) >= MIN_LAUNCHES


def _contender(standing: Standing, names: Collection[str]) -> Contender:
    outcome = standing.outcome
    tuning = tuple((name, value) for name, value in outcome.tuning.items() if name in names)
    return Contender(outcome.case.variant, outcome.case.stack, tuning, outcome)


def _leaders(contest: Contest, names: Collection[str]) -> dict[Contender, float]:
    """The fastest and those that it does not clearly beat, each with the logarithm of its time."""
    return {
        _contender(standing, names): math.log(selection.time_of(standing))
        for standing in (contest.ranking[0], *contest.tied)
    }


def _leads(series: Sequence[Contest], names: Collection[str]) -> list[Lead]:
    """Cut a series only where every leader so far is beaten, so that noise makes no flip."""
    leads: list[Lead] = []
    totals: dict[Contender, float] = {}
    for contest in series:
        here = _leaders(contest, names)
        lasting = {one: total + here[one] for one, total in totals.items() if one in here}
        earlier = leads.pop().contests if lasting else ()
        totals = lasting or here
        leads.append(Lead(min(totals, key=totals.__getitem__), (*earlier, contest)))
    return leads


def _comparable(leads: Sequence[Lead], names: Collection[str]) -> list[list[Lead]]:
    """Split the leads where a lead changed hands only because one of the two has no time."""

    def ran(lead: Lead, contest: Contest) -> bool:
        return any(lead.leader == _contender(standing, names) for standing in contest.ranking)

    stretches = [[leads[0]]]
    for earlier, later in pairwise(leads):
        if not (ran(earlier, later.contests[0]) and ran(later, earlier.contests[-1])):
            stretches.append([])
        stretches[-1].append(later)
    return stretches
