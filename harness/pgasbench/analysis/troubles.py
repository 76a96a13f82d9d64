"""What failed or was left out."""

from collections.abc import Sequence
from dataclasses import dataclass

from more_itertools import map_reduce

from pgasbench.analysis.outcomes import Outcome
from pgasbench.results.records import FAILURES, StackInfo, Status
from pgasbench.results.store import Run


@dataclass(frozen=True)
class Trouble:
    """Cases of one stack that ended in the same way for the same reason."""

    outcomes: tuple[Outcome, ...]
    status: Status
    reason: str
    launches: int
    failed_launches: int
    run: Run
    log: str
    """The first case's, relative to its run's folder. Empty unless it failed."""


def troubles(outcomes: Sequence[Outcome]) -> list[Trouble]:
    """List the failed cases, and then the unsupported ones."""
    amiss = (outcome for outcome in outcomes if outcome.case.status != "ok")
    groups = map_reduce(amiss, lambda o: (o.case.status, o.case.stack, o.case.reason, o.simulated))
    return sorted(map(_trouble, groups.values()), key=lambda found: found.status not in FAILURES)


def skipped_stacks(runs: Sequence[Run], outcomes: Sequence[Outcome]) -> list[StackInfo]:
    """List the stacks that no run could use."""
    used = {outcome.case.stack for outcome in outcomes}
    unusable = {stack.name: stack for run in runs for stack in run.info.stacks if not stack.usable}
    return [stack for name, stack in unusable.items() if name not in used]


def _trouble(group: Sequence[Outcome]) -> Trouble:
    case = group[0].case
    statuses = [seen.sample.status for outcome in group for seen in outcome.observations]
    return Trouble(
        outcomes=tuple(group),
        status=case.status,
        reason=case.reason,
        launches=len(statuses),
        failed_launches=sum(status in FAILURES for status in statuses),
        run=group[0].worst.run,
        log=case.log if case.status in FAILURES else "",
    )
