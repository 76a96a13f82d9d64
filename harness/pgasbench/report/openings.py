"""The opening of a report in words: for one setting, what to use and the head-to-head verdicts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.analysis.answers import Reply, SettingAnswer
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.questions import Question, Topic
from pgasbench.analysis.ranking import Standing
from pgasbench.analysis.recommendation import Recommendation, Support
from pgasbench.analysis.selection import time_of
from pgasbench.analysis.statistics import EQUAL_WITHIN, Estimate, Verdict
from pgasbench.report import commands
from pgasbench.report.reasons import reason_text
from pgasbench.results.runtimes import runtime_title

LEGEND = (
    "A ratio above 1 means that the first side is faster. Equal: its whole interval is within "
    f"{EQUAL_WITHIN:.0%} of 1. Undecided: neither that nor a clear difference. Ratios are taken "
    "within each round, so they can differ from the ratio of two medians."
)


@dataclass(frozen=True)
class ReplyText:
    """A question and its answer."""

    sides: str
    verdict: Verdict
    ratio: str
    why: str
    command: str
    """What would decide it."""


@dataclass(frozen=True)
class Opening:
    """All that is said first of one setting."""

    title: str
    choice: str
    support: str
    """The sentences that follow the choice."""
    why: str
    """The reason for its lead over the baseline."""
    runtimes: dict[str, str]
    featured: dict[str, list[ReplyText]]
    further: dict[str, list[ReplyText]]
    """Both by topic."""


@dataclass(frozen=True)
class _Names:
    """Spells a contest's cases, naming a tuning only if it clearly beats another."""

    varying: Collection[str]
    tuned: Sequence[Outcome]

    def variant(self, outcome: Outcome) -> str:
        matters = any(outcome is tuned for tuned in self.tuned)
        return wording.variant(outcome, self.varying if matters else ())

    def on_stack(self, outcome: Outcome) -> str:
        return f"{self.variant(outcome)} on {outcome.case.stack}"


def legend(shares: Sequence[float]) -> str:
    """Say how to read the ratios."""
    if not shares:
        return LEGEND
    return (
        f"{LEGEND} Application: the speed-up of a whole program that now spends "
        f"{' or '.join(map(wording.percent, shares))} of its time in the baseline, or in the "
        'variant after "vs".'
    )


def opening(setting: SettingAnswer) -> Opening:
    """Word a setting that has a recommendation."""
    contest, found = setting.contest, setting.recommendation
    assert isinstance(found, Recommendation)
    names = _Names(wording.varying(standing.outcome for standing in contest.timed), found.tuned)
    sentences = _support(found, names), _application(found, contest.share), _rivals(found, names)
    return Opening(
        title=wording.brief_setting(contest.example),
        choice=names.on_stack(found.standing.outcome),
        support=" ".join(filter(None, sentences)),
        why=reason_text(setting.reason),
        runtimes={
            runtime_title(runtime): _within_runtime(
                standing, contest.in_application(standing.speedup), found.standing, names
            )
            for runtime, standing in found.by_runtime.items()
        },
        featured=_by_topic([r for r in setting.replies if r.question.featured], names),
        further=_by_topic([r for r in setting.replies if not r.question.featured], names),
    )


def topic_text(question: Question) -> str:
    match question.topic:
        case Topic.DECLARED:
            assert question.declared
            return question.declared.topic
        case Topic.OWN_VARIANT:
            return f"{question.a.case.variant} against {question.b.case.variant}"
        case Topic.ACROSS_STACKS:
            return f"{question.a.case.variant} across stacks"
        case Topic.AGAINST_BASELINE:
            return "against the baseline"


def _by_topic(replies: Sequence[Reply], names: _Names) -> dict[str, list[ReplyText]]:
    groups = map_reduce(replies, lambda reply: topic_text(reply.question))
    return {topic: [_reply(reply, names) for reply in group] for topic, group in groups.items()}


def _reply(reply: Reply, names: _Names) -> ReplyText:
    a, b = reply.question.a, reply.question.b
    if a.case.stack != b.case.stack:
        sides = f"{names.on_stack(a)} vs {names.on_stack(b)}"
    elif a.case.variant != b.case.variant:
        sides = f"{names.variant(a)} vs {names.on_stack(b)}"
    else:
        tunings = f"{wording.apart(a, b)} vs {wording.apart(b, a)}"
        sides = f"{wording.variant_name(a)} {tunings} on {a.case.stack}"
    return ReplyText(
        sides=sides,
        verdict=reply.question.verdict,
        ratio=_ratio(reply.question.speedup, reply.application),
        why=reason_text(reply.reason),
        command=commands.to_decide(reply),
    )


def _ratio(speedup: Estimate, application: Estimate | None) -> str:
    whole = f"; application {wording.bounded(application)}" if application else ""
    return wording.bounded(speedup) + whole


def _support(found: Recommendation, names: _Names) -> str:
    best = found.standing
    time = f"{wording.duration(time_of(best))} a step"
    if found.support is Support.LOWEST_MEDIAN:
        return f"{time}. It has the lowest median, but there are too few launches to be sure."
    if found.support is Support.IS_BASELINE:
        return f"{time}. It is the baseline, and nothing is clearly faster."
    if found.support is Support.NO_BASELINE:
        return f"{time}. No two-sided MPI was timed beside it."
    assert best.baseline and best.speedup
    against = f"{names.on_stack(best.baseline)} {wording.bounds(best.speedup)}".rstrip()
    text = f"{time}, {wording.ratio(best.speedup)} as fast as {against}."
    if found.medians_ratio:
        text += (
            f" The two medians are {wording.ratio(found.medians_ratio)} apart, since the machine's "
            "speed changed during the run; the ratio compares within each round."
        )
    return text


def _application(found: Recommendation, share: float | None) -> str:
    if not (share and found.application):
        return ""
    return (
        f"An application that spends {wording.percent(share)} of its time in the baseline would "
        f"run {wording.bounded(found.application)} as fast."
    )


def _rivals(found: Recommendation, names: _Names) -> str:
    """Name a lower median that was passed over, or else what is as good."""
    if rival := found.passed_over:
        name, margin = names.on_stack(rival.outcome), wording.bounded(rival.lead.inverted())
        return f"{name} has a lower median, but its lead is undecided: {margin}."
    if found.equal:
        return f"Equal to it: {wording.some([names.on_stack(case) for case in found.equal])}."
    return ""


def _within_runtime(
    standing: Standing, application: Estimate | None, best: Standing, names: _Names
) -> str:
    text = f"{names.on_stack(standing.outcome)}, {wording.duration(time_of(standing))}"
    if standing.is_baseline:
        return f"{text}, the baseline"
    if standing.baseline and standing.speedup:
        text += f": {standing.speedup.verdict()}, {_ratio(standing.speedup, application)}"
        if standing.baseline is not best.baseline:
            text += f" against {names.on_stack(standing.baseline)}"
    return text
