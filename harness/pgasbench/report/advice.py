"""A pattern's answer in words: its openings, who leads most often, and where that changes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pgasbench.analysis import wording
from pgasbench.analysis.answers import PatternAnswer
from pgasbench.analysis.leaders import (
    AxisRemark,
    AxisState,
    Flip,
    LeadFinding,
    MarginChange,
    MoreFlips,
    MostWins,
    QuestionChange,
)
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest
from pgasbench.analysis.recommendation import NoWinner
from pgasbench.analysis.statistics import MIN_LAUNCHES, Estimate
from pgasbench.base.words import plural
from pgasbench.report.openings import Opening, opening, topic_text
from pgasbench.report.tables import no_winner_text
from pgasbench.results.records import Mark

MAX_FLIPS = 3
_AXIS_REMARKS = {
    AxisState.TOO_FEW_LAUNCHES: "To compare the ranking along {along}, use --launches {launches}.",
    AxisState.LEADERS_NOT_ALL_TIMED: "Along {along}, the leaders were not all timed at each value.",
    AxisState.SAME_LEADER: "The leader does not clearly change with {along}.",
}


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
    openings: list[Opening]
    leads: list[Sentence]
    question_changes: list[Sentence]


def advice_for(answer: PatternAnswer) -> Advice:
    name, names = answer.pattern.name, answer.varying
    if answer.openings:
        leads = [_lead_finding(finding, names) for finding in answer.leads]
    else:
        found = (setting.recommendation for setting in answer.settings)
        lacks = dict.fromkeys(lack for lack in found if isinstance(lack, NoWinner))
        leads = [Sentence(f"There is no winner ({'; '.join(map(no_winner_text, lacks))}).")]
    return Advice(
        title=f"{name}, {Mark.SIMULATED}" if answer.simulated else name,
        openings=[opening(setting) for setting in answer.openings],
        leads=leads,
        question_changes=[_question_change(change, names) for change in answer.question_changes],
    )


def _lead_finding(finding: LeadFinding, names: Collection[str]) -> Sentence:
    match finding:
        case MostWins(leader, wins, settings):
            name, share = wording.contender(leader.example, names), f"{wins:,} of {settings:,}"
            return Sentence("", name, f" is fastest, or not clearly beaten, in {share} settings.")
        case Flip():
            return _flip(finding, names)
        case MoreFlips(along, count):
            return Sentence(f"It also flips along {along} in {plural(count, 'more setting')}.")
        case AxisRemark(along, state):
            return Sentence(_AXIS_REMARKS[state].format(along=along, launches=MIN_LAUNCHES))
        case MarginChange():
            return _margin_change(finding, names)


def _flip(flip: Flip, names: Collection[str]) -> Sentence:
    def at(contest: Contest) -> str:
        return wording.place_on(contest.example, flip.along)

    first, *later = flip.leads
    parts = [
        f"{wording.contender(first.leader.example, names)} leads up to {at(first.contests[-1])}"
    ]
    for lead in later[:MAX_FLIPS]:
        parts.append(f"{wording.contender(lead.leader.example, names)} from {at(lead.contests[0])}")
    if len(later) > MAX_FLIPS:
        parts.append(f"and {plural(len(later) - MAX_FLIPS, 'more change')} after that")
    fixed = _held_fixed((c for lead in flip.leads for c in lead.contests), flip.along, names)
    return Sentence(
        f"With {fixed}, the ranking " if fixed else "The ranking ",
        f"flips between {at(first.contests[-1])} and {at(later[0].contests[0])}",
        f": {', '.join(parts)}.",
    )


def _margin_change(change: MarginChange, names: Collection[str]) -> Sentence:
    fixed = _held_fixed(change.lead.contests, change.along, names)
    leader = wording.contender(change.lead.leader.example, names)
    widest = _ratio_at(change.widest.speedup, change.widest.outcome, change.along)
    narrowest = _ratio_at(change.narrowest.speedup, change.narrowest.outcome, change.along)
    return Sentence(
        f"With {fixed}, the " if fixed else "The ",
        "margin",
        f" of {leader} over {change.baseline} goes from {widest} to {narrowest}.",
    )


def _question_change(change: QuestionChange, names: Collection[str]) -> Sentence:
    fixed, stack = _held_fixed(change.contests, change.along, names), change.first.a.case.stack
    first = _ratio_at(change.first.speedup, change.first.a, change.along)
    last = _ratio_at(change.last.speedup, change.last.a, change.along)
    return Sentence(
        f"With {fixed}, on {stack}, " if fixed else f"On {stack}, ",
        topic_text(change.first),
        f" goes from {first} to {last}.",
    )


def _ratio_at(ratio: Estimate | None, outcome: Outcome, along: str) -> str:
    return f"{wording.bounded(ratio)} at {wording.place_on(outcome, along)}"


def _held_fixed(contests: Iterable[Contest], along: str, names: Collection[str]) -> str:
    return wording.held_fixed([contest.example for contest in contests], along, names)
