"""The opening of a report in words: for each setting, what to use and the head-to-head verdicts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from more_itertools import map_reduce

from pgasbench.analysis import recommendation, wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.questions import Question, ask
from pgasbench.analysis.ranking import Contest, Standing, lead
from pgasbench.analysis.statistics import MIN_LAUNCHES, Verdict, launches_to_decide
from pgasbench.analysis.why import explain
from pgasbench.report import findings
from pgasbench.results.records import RUNTIME_NAMES

LEGEND = (
    "A ratio above 1 means that the first side is faster. Equal: its whole interval is within 5% "
    "of 1. Undecided: neither that nor a clear difference."
)


@dataclass(frozen=True)
class Reply:
    """A question's answer."""

    sides: str
    verdict: Verdict
    ratio: str
    why: str
    command: str
    """What would decide it."""


@dataclass(frozen=True)
class Opening:
    """All that is said first of one contest."""

    title: str
    choice: str
    reason: str
    """Follows the choice."""
    runtimes: dict[str, str]
    featured: dict[str, list[Reply]]
    further: dict[str, list[Reply]]
    """Both by topic."""
    named: list[Outcome]


def opening(contest: Contest) -> Opening:
    """Word a contest that has a ranking."""
    names = wording.varying(each.outcome for each in contest.timed)
    questions = ask(contest)
    best, each_runtime = (
        recommendation.recommend(contest.ranking),
        recommendation.for_each_runtime(contest),
    )

    def replies(featured: bool) -> dict[str, list[Reply]]:
        chosen = (each for each in questions if each.featured == featured)
        return dict(map_reduce(chosen, lambda each: each.topic, lambda each: _reply(each, names)))

    return Opening(
        title=wording.brief_setting(contest.example),
        choice=wording.contender(best.outcome, names),
        reason=_support(best, names) + _rival(best, contest, names),
        runtimes={
            RUNTIME_NAMES.get(runtime, runtime): wording.contender(each.outcome, names)
            + (f", {verdict.removeprefix('is ')}" if (verdict := wording.verdict(each)) else "")
            for runtime, each in each_runtime.items()
        },
        featured=replies(featured=True),
        further=replies(featured=False),
        named=[each.outcome for each in contest.timed],
    )


def document(contests: Sequence[Contest]) -> dict[str, object]:
    """Return what `report --json` prints."""
    return {
        "questions": [_question(each) for contest in contests for each in ask(contest)],
        "recommendations": [
            _case(best.outcome, best.outcome)
            | {"runtime": runtime, **_side(best.outcome), "tuning": best.outcome.tuning}
            for contest in contests
            if contest.ranking
            for runtime, best in [
                (None, recommendation.recommend(contest.ranking)),
                *recommendation.for_each_runtime(contest).items(),
            ]
        ],
    }


def decider(question: Question) -> str:
    """Return the command that would decide an undecided question, and nothing for another."""
    if question.verdict != "undecided":
        return ""
    made = len(question.a.times.keys() & question.b.times.keys())
    launches = launches_to_decide(question.speedup, made or MIN_LAUNCHES)
    return findings.again([question.a, question.b], launches)


def _reply(question: Question, names: Collection[str]) -> Reply:
    a, b = question.a, question.b
    why = explain(question)
    sides = f"{wording.contender(a, names)} vs {wording.apart(b, a)}"
    return Reply(
        sides,
        question.verdict,
        wording.bounded(question.speedup),
        why.text if why else "",
        decider(question),
    )


def _support(best: Standing, names: Collection[str]) -> str:
    seconds, speedup = best.outcome.seconds, best.speedup
    assert seconds
    time = f"{wording.duration(seconds.value)} a step"
    if not seconds.interval and not best.outcome.simulated:
        return f"{time}. That is the lowest median, of too few launches to be sure."
    if best.is_baseline:
        return f"{time}. It is the baseline, and nothing is clearly faster."
    if not best.baseline or not speedup:
        return f"{time}. No two-sided MPI was timed beside it."
    baseline = wording.contender(best.baseline, names)
    return (
        f"{time}, {wording.ratio(speedup)} as fast as {baseline} {wording.bounds(speedup)}".rstrip()
        + "."
    )


def _rival(best: Standing, contest: Contest, names: Collection[str]) -> str:
    """Name a lower median that was passed over, or else what is as good."""
    if contest.fastest and contest.fastest is not best:
        leader = contest.fastest.outcome
        margin = wording.bounded(lead(leader, best.outcome))
        name = wording.contender(leader, names)
        if lead(leader, best.outcome).verdict() != "equal":
            return f" {name} has a lower median, but a less certain lead: {margin} against it."
    equals = [each.outcome for each in contest.ranking if each is not best]
    equal = [
        wording.contender(each, names)
        for each in equals
        if lead(each, best.outcome).verdict() == "equal"
    ]
    return f" Equal to it: {wording.some(equal)}." if equal else ""


def _side(outcome: Outcome) -> dict[str, object]:
    return {"variant": outcome.case.variant, "stack": outcome.case.stack}


def _case(a: Outcome, b: Outcome) -> dict[str, object]:
    shared = {name: x for name, x in a.case.parameters.items() if b.case.parameters.get(name) == x}
    return {
        "pattern": a.case.pattern,
        "ranks": a.layout.ranks,
        "nodes": a.layout.nodes,
        "parameters": shared,
    }


def _question(question: Question) -> dict[str, object]:
    a, b, why = question.a, question.b, explain(question)
    return _case(a, b) | {
        "topic": question.topic,
        "a": _side(a),
        "b": _side(b),
        "tuning": {"a": a.tuning, "b": b.tuning},
        "ratio": question.speedup.value,
        "interval": None if a.simulated else question.speedup.interval,
        "verdict": question.verdict,
        "why": why and {"phase": why.phase, "text": why.text},
        "decide": decider(question) or None,
    }
