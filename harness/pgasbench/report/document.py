"""The answers as `report --json` prints them."""

from collections.abc import Iterator

from pgasbench.analysis.answers import Answers, Reply, SettingAnswer
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.recommendation import NoWinner
from pgasbench.analysis.statistics import Estimate
from pgasbench.report import commands
from pgasbench.report.openings import topic_text
from pgasbench.report.reasons import reason_text

JsonObject = dict[str, object]


def document(answers: Answers) -> JsonObject:
    return {
        "questions": [
            _question(reply, setting.contest.share)
            for setting in answers.settings
            for reply in setting.replies
        ],
        "recommendations": [
            found for setting in answers.settings for found in _recommendations(setting)
        ],
        "unfinished": [gap.lack for gap in answers.scope.gaps],
    }


def _recommendations(setting: SettingAnswer) -> Iterator[JsonObject]:
    """The best of all, whose runtime is None, and then that of each runtime."""
    found = setting.recommendation
    if isinstance(found, NoWinner):
        return
    for runtime, standing in [(None, found.standing), *found.by_runtime.items()]:
        best = standing.outcome
        yield {**_problem(best, best), "runtime": runtime, **_side(best), "tuning": best.tuning}


def _question(reply: Reply, share: float | None) -> JsonObject:
    question, why = reply.question, None
    if reply.reason:
        phase = reply.reason.saving.phase if reply.reason.saving else None
        why = {"phase": phase, "text": reason_text(reply.reason)}
    found = {
        **_problem(question.a, question.b),
        "topic": topic_text(question),
        "a": _side(question.a),
        "b": _side(question.b),
        "tuning": {"a": question.a.tuning, "b": question.b.tuning},
        **_ratio(question.speedup),
        "verdict": question.verdict,
        "why": why,
        "decide": commands.to_decide(reply) or None,
    }
    if reply.application:
        found["application"] = {"share": share, **_ratio(reply.application)}
    return found


def _problem(a: Outcome, b: Outcome) -> JsonObject:
    shared = {name: x for name, x in a.case.parameters.items() if b.case.parameters.get(name) == x}
    return {
        "pattern": a.case.pattern,
        "ranks": a.layout.ranks,
        "nodes": a.layout.nodes,
        "parameters": shared,
    }


def _side(outcome: Outcome) -> JsonObject:
    return {"variant": outcome.case.variant, "stack": outcome.case.stack}


def _ratio(ratio: Estimate) -> JsonObject:
    return {"ratio": ratio.value, "interval": None if ratio.simulated else ratio.interval}
