"""What a run covered, in words: how much was right, what failed, and what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgasbench.analysis import wording
from pgasbench.analysis.answers import Answers, Scope
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.troubles import Trouble
from pgasbench.base.words import plural
from pgasbench.report import commands
from pgasbench.results.store import Run


@dataclass(frozen=True)
class TroubleText:
    """Cases that failed or are unsupported, or a stack that was skipped."""

    status: str
    subject: str
    reason: str
    count: str = ""
    """How many of their launches failed."""
    repeat: str = ""
    """The command that checks the first of the cases again."""
    trouble: Trouble | None = None
    """None for a skipped stack."""


def scope_text(scope: Scope) -> str:
    if not scope.cases:
        return "No case ran."
    start = "Unfinished. So far, " if scope.gaps else ""
    cases, stacks = plural(scope.cases, "case"), plural(scope.stacks, "stack")
    ranks = ", ".join([*map(str, scope.ranks[:-1]), plural(scope.ranks[-1], "rank")])
    return f"{start}{scope.right:,} of {cases} checked and right, on {stacks} and {ranks}."


def trouble_text(trouble: Trouble) -> TroubleText:
    count = ""
    if trouble.failed_launches:
        count = f"{trouble.failed_launches:,} of {plural(trouble.launches, 'launch')} failed"
    subject, repeat = _subject(trouble.outcomes), commands.to_repeat(trouble.outcomes[0])
    return TroubleText(trouble.status, subject, trouble.reason, count, repeat, trouble)


def skipped_texts(answers: Answers) -> list[TroubleText]:
    return [TroubleText("skipped", stack.name, stack.reason) for stack in answers.skipped]


def warnings(runs: Sequence[Run]) -> list[str]:
    """A warning cites a log inside its run, so among several runs it names that one."""
    return [
        f"{run.folder.resolve().name}: {warning}" if len(runs) > 1 else warning
        for run in runs
        for warning in run.warnings
    ]


def _subject(outcomes: Sequence[Outcome]) -> str:
    first = outcomes[0]
    if len(outcomes) == 1:
        return wording.case(first)
    variants = dict.fromkeys(f"{o.case.pattern}/{o.case.variant}" for o in outcomes)
    subject = f"{', '.join(variants)} on {first.case.stack} ({len(outcomes)} cases)"
    if all(
        (o.layout, o.world, o.setting) == (first.layout, first.world, first.setting)
        for o in outcomes
    ):
        subject += f", {wording.brief_setting(first)}"
    return subject
