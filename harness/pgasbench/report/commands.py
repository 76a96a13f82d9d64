"""The commands that a report offers: to decide a question, or to check a failed case again."""

import shlex
from collections.abc import Sequence

from pgasbench.analysis.answers import Reply
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.questions import CompareRuns, MoreLaunches
from pgasbench.results.records import FAILURES
from pgasbench.results.repeat import repeat_line, run_line


def to_decide(reply: Reply) -> str:
    """Return the command that would decide an undecided question, and nothing for another."""
    a, b = reply.question.a, reply.question.b
    match reply.follow_up:
        case MoreLaunches(launches):
            return _time_again([a, b], launches)
        case CompareRuns():
            return shlex.join(["pgasbench", "compare", _folder_of(b), _folder_of(a)])
        case None:
            return ""


def to_repeat(outcome: Outcome) -> str:
    """Return the command that checks a failed case again, where the harness launched it."""
    case, info = outcome.case, outcome.worst.run.info
    launched = any(stack.name == case.stack and stack.launch_lines for stack in info.stacks)
    if case.repeat or case.status not in FAILURES or not launched:
        return case.repeat
    # Only the comparison of digests found this one wrong.
    return repeat_line(case, info.study, _named_hosts(outcome))


def _time_again(outcomes: Sequence[Outcome], launches: int) -> str:
    """The command that times these cases of one contest in more launches."""
    run = outcomes[0].worst.run
    more = [("--seconds", run.info.study.get("seconds")), ("--launches", launches)]
    cases = [outcome.case for outcome in outcomes]
    return run_line(cases, run.info.study, _named_hosts(outcomes[0]), _folder_of(outcomes[0]), more)


def _folder_of(outcome: Outcome) -> str:
    """Name a case's run for a command. A page holds no absolute path."""
    folder = outcome.worst.run.folder
    return folder.name if folder.is_absolute() else str(folder)


def _named_hosts(outcome: Outcome) -> tuple[str, ...]:
    return outcome.case.hosts if outcome.worst.run.info.study.get("hosts") else ()
