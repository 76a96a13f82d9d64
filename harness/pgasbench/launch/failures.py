"""Why a launch failed: a record with a kind, and the one place that words it."""

from dataclasses import dataclass
from enum import Enum, auto

from rich.filesize import decimal

from pgasbench.results.records import Status


class FailureKind(Enum):
    NO_LAUNCHER = auto()
    REFUSED = auto()
    """The binary refused its options, its cases or its rank count."""
    START_TIMEOUT = auto()
    CASE_TIMEOUT = auto()
    SHUTDOWN_TIMEOUT = auto()
    SIMULATED_DEADLOCK = auto()
    MEMORY_CAP = auto()
    """A simulation ran out of the memory that it was allowed."""
    EXIT_STATUS = auto()
    NO_RESULT = auto()
    """The output ends before a case's "sample" record, with no other sign of a failure."""
    NO_HEADER = auto()
    """A "sample" record came without the "launch" record before it."""


TIMEOUTS = (FailureKind.START_TIMEOUT, FailureKind.CASE_TIMEOUT, FailureKind.SHUTDOWN_TIMEOUT)


@dataclass(frozen=True)
class Failure:
    kind: FailureKind
    cause: str = ""
    """What the launcher, the runtime or the binary said. It is only ever quoted."""
    limit: float = 0
    """The limit that was reached: seconds for a time-out, and bytes for MEMORY_CAP."""
    exit_status: int | None = None

    @property
    def status(self) -> Status:
        return "timeout" if self.kind in TIMEOUTS else "crashed"


def reason_for(failure: Failure) -> str:
    """The `reason` of the samples that the failure is charged to."""
    match failure.kind:
        case FailureKind.NO_LAUNCHER | FailureKind.REFUSED:
            return failure.cause
        case FailureKind.START_TIMEOUT:
            return f"the ranks did not start within {failure.limit:g} s; see the launcher"
        case FailureKind.CASE_TIMEOUT:
            return f"no result within {failure.limit:g} s; if it needs longer, raise --timeout"
        case FailureKind.SHUTDOWN_TIMEOUT:
            return f"it was stopped {failure.limit:g} s after its last case"
        case FailureKind.SIMULATED_DEADLOCK:
            return "the simulated ranks are in a deadlock: each waits for another"
        case FailureKind.MEMORY_CAP:
            cap = decimal(int(failure.limit))
            return f"the simulation reached its cap of {cap}; raise --memory"
        case FailureKind.EXIT_STATUS:
            return f"exit status {failure.exit_status}: {failure.cause}"
        case FailureKind.NO_RESULT:
            return "the launch ended without a result for this case"
        case FailureKind.NO_HEADER:
            return "the record of where the ranks ran was lost, so the time cannot be trusted"


def failure_warning(failure: Failure, *, cases_remain: bool) -> str:
    """For a failure that struck while no case was running. It follows the stack's name."""
    verb = "hung" if failure.kind in TIMEOUTS else "crashed"
    when = "between two cases" if cases_remain else "in its shutdown"
    return f"{verb} {when}; the results are kept: {reason_for(failure)}"
