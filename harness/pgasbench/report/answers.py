"""The opening of a report in words: for each setting, what to use and the head-to-head verdicts."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from more_itertools import map_reduce

from pgasbench.analysis import recommendation, wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.questions import Question, ask
from pgasbench.analysis.ranking import Contest, Standing, lead
from pgasbench.analysis.reasons import explain
from pgasbench.analysis.selection import time_of
from pgasbench.analysis.statistics import MIN_LAUNCHES, Estimate, Verdict, launches_to_decide
from pgasbench.report import findings
from pgasbench.results.records import RUNTIME_NAMES
from pgasbench.results.repeat import unnumbered

LEGEND = (
    "A ratio above 1 means that the first side is faster. Equal: its whole interval is within 5% "
    "of 1. Undecided: neither that nor a clear difference. Ratios are taken within each round, so "
    "they can differ from the ratio of two medians."
)
STRAYING = 1.05
"""A ratio of medians this far outside the paired ratio's interval needs a word."""

Speller = Callable[[Outcome], str]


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
    why: str
    """It is faster than the baseline."""
    runtimes: dict[str, str]
    featured: dict[str, list[Reply]]
    further: dict[str, list[Reply]]
    """Both by topic."""
    named: list[Outcome]


def legend(contests: Sequence[Contest]) -> str:
    """Say how to read the ratios."""
    shares = sorted({each.share for each in contests if each.share})
    return LEGEND + bool(shares) * (
        " Application: the speed-up of a whole program that now spends "
        f"{' or '.join(map(wording.percent, shares))} of its time in the baseline, or in the "
        'variant after "vs".'
    )


def opening(contest: Contest) -> Opening:
    """Word a contest that has a ranking."""
    questions, best, spell = ask(contest), recommendation.recommend(contest), _speller(contest)

    def replies(featured: bool) -> dict[str, list[Reply]]:
        chosen = (each for each in questions if each.featured == featured)
        worded = partial(_reply, spell=spell, share=contest.share)
        return dict(map_reduce(chosen, lambda each: each.topic, worded))

    why = explain(Question("", best.outcome, best.baseline)) if best.baseline else None
    return Opening(
        title=wording.brief_setting(contest.example),
        choice=_on_stack(best.outcome, spell),
        reason=_support(best, spell) + _gain(best, contest.share) + _rival(best, contest, spell),
        why=why.text if why else "",
        runtimes={
            RUNTIME_NAMES.get(runtime, runtime): _runner_up(each, best, spell, contest.share)
            for runtime, each in recommendation.for_each_runtime(contest).items()
        },
        featured=replies(featured=True),
        further=replies(featured=False),
        named=[each.outcome for each in contest.timed],
    )


def document(contests: Sequence[Contest]) -> dict[str, object]:
    """Return what `report --json` prints."""
    return {
        "questions": [_question(each, c.share) for c in contests for each in ask(c)],
        "recommendations": [
            _case(best.outcome, best.outcome)
            | {"runtime": runtime, **_side(best.outcome), "tuning": best.outcome.tuning}
            for contest in contests
            if contest.ranking
            for runtime, best in [
                (None, recommendation.recommend(contest)),
                *recommendation.for_each_runtime(contest).items(),
            ]
        ],
    }


def decider(question: Question) -> str:
    """Return the command that would decide an undecided question, and nothing for another."""
    if question.verdict != "undecided":
        return ""
    a, b = question.a, question.b
    made = len(a.times.keys() & b.times.keys())
    if not made and (a.case.variant, unnumbered(a.case.stack)) == (
        b.case.variant,
        unnumbered(b.case.stack),
    ):
        # One stack in two set-ups, which no single run can launch.
        return shlex.join(["pgasbench", "compare", *(findings.folder_of(each) for each in (b, a))])
    return findings.again([a, b], launches_to_decide(question.speedup, made or MIN_LAUNCHES))


def _speller(contest: Contest) -> Speller:
    """A case's tuning is named only if it clearly beats another, or noise would read as advice."""
    names = wording.varying(each.outcome for each in contest.timed)
    tunings = map_reduce(
        (e.outcome for e in contest.ranking), lambda o: (o.case.variant, o.case.stack)
    )

    def spell(outcome: Outcome) -> str:
        worst = tunings[outcome.case.variant, outcome.case.stack][-1]
        return wording.variant(outcome, names if lead(outcome, worst).verdict() == "faster" else ())

    return spell


def _on_stack(outcome: Outcome, spell: Speller) -> str:
    return f"{spell(outcome)} on {outcome.case.stack}"


def _reply(question: Question, spell: Speller, share: float | None) -> Reply:
    a, b = question.a, question.b
    if a.case.stack != b.case.stack:
        sides = f"{_on_stack(a, spell)} vs {_on_stack(b, spell)}"
    elif a.case.variant != b.case.variant:
        sides = f"{spell(a)} vs {_on_stack(b, spell)}"
    else:
        tunings = f"{wording.apart(a, b)} vs {wording.apart(b, a)}"
        sides = f"{wording.variant_name(a)} {tunings} on {a.case.stack}"
    why, ratio = explain(question), _ratio(question.speedup, share)
    return Reply(sides, question.verdict, ratio, why.text if why else "", decider(question))


def _ratio(speedup: Estimate, share: float | None) -> str:
    whole = f"; application {wording.bounded(speedup.of_whole(share))}" if share else ""
    return wording.bounded(speedup) + whole


def _gain(best: Standing, share: float | None) -> str:
    if not share or not best.speedup or best.is_baseline:
        return ""
    return (
        f" An application that spends {wording.percent(share)} of its time in the baseline would "
        f"run {wording.bounded(best.speedup.of_whole(share))} as fast."
    )


def _support(best: Standing, spell: Speller) -> str:
    seconds, speedup = best.outcome.seconds, best.speedup
    assert seconds
    time = f"{wording.duration(seconds.value)} a step"
    if not seconds.interval and not best.outcome.simulated:
        return f"{time}. It has the lowest median, but there are too few launches to be sure."
    if best.is_baseline:
        return f"{time}. It is the baseline, and nothing is clearly faster."
    if not best.baseline or not best.baseline.seconds or not speedup:
        return f"{time}. No two-sided MPI was timed beside it."
    against = f"{_on_stack(best.baseline, spell)} {wording.bounds(speedup)}".rstrip()
    text = f"{time}, {wording.ratio(speedup)} as fast as {against}."
    medians = Estimate(best.baseline.seconds.value / seconds.value)
    if (
        speedup.side(medians.value / STRAYING) == "below"
        or speedup.side(medians.value * STRAYING) == "above"
    ):
        text += (
            f" The two medians are {wording.ratio(medians)} apart, since the machine's speed "
            "changed during the run; the ratio compares within each round."
        )
    return text


def _runner_up(standing: Standing, best: Standing, spell: Speller, share: float | None) -> str:
    text = f"{_on_stack(standing.outcome, spell)}, {wording.duration(time_of(standing))}"
    if standing.is_baseline or not standing.baseline or not standing.speedup:
        return text + ", the baseline" * standing.is_baseline
    other = standing.baseline is not best.baseline
    against = f" against {_on_stack(standing.baseline, spell)}" * other
    return f"{text}: {standing.speedup.verdict()}, {_ratio(standing.speedup, share)}{against}"


def _rival(best: Standing, contest: Contest, spell: Speller) -> str:
    """Name a lower median that was passed over, or else what is as good."""
    rivals = [each.outcome for each in recommendation.best_of_each(contest) if each is not best]
    leads = [(_on_stack(each, spell), lead(each, best.outcome)) for each in rivals]
    if contest.fastest is not best and leads[0][1].verdict() == "undecided":
        name, margin = leads[0]
        return f" {name} has a lower median, but its lead is undecided: {wording.bounded(margin)}."
    equal = [name for name, margin in leads if margin.verdict() == "equal"]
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


def _question(question: Question, share: float | None) -> dict[str, object]:
    a, b, why = question.a, question.b, explain(question)
    return (
        _case(a, b)
        | {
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
        | (_application(question.speedup.of_whole(share), share) if share else {})
    )


def _application(gain: Estimate, share: float) -> dict[str, object]:
    interval = None if gain.simulated else gain.interval
    return {"application": {"share": share, "ratio": gain.value, "interval": interval}}
