"""The reference of the ratios: two-sided MPI, or what `--baseline` names."""

from collections.abc import Iterable
from dataclasses import dataclass

from pgasbench.analysis.outcomes import Outcome
from pgasbench.base.errors import Refused, require_known


@dataclass(frozen=True)
class Baseline:
    """A variant, on one stack or on any. Without a variant, the pattern's two-sided ones in MPI."""

    variant: str = ""
    stack: str = ""

    @classmethod
    def read(cls, text: str) -> "Baseline":
        variant, at, stack = (part.strip() for part in text.lower().partition("@"))
        if not variant or (at and not stack):
            raise Refused(f"--baseline {text}: write VARIANT or VARIANT@STACK, as in flags@mpich.")
        return cls(variant, stack)

    def __str__(self) -> str:
        return " on ".join(filter(None, [self.variant, self.stack])) or "two-sided MPI"

    def admits(self, outcome: Outcome) -> bool:
        """Whether a case may serve. Of several, the fastest does."""
        case = outcome.case
        if not self.variant:
            return outcome.variant.baseline and case.runtime == "mpi"
        return case.variant == self.variant and self.stack in ("", case.stack)

    def require_among(self, cases: Iterable[tuple[str, str]]) -> None:
        """Refuse unless it is one of these variants and stacks."""
        pairs = sorted(set(cases))
        require_known("variant", [self.variant], (name for name, _ in pairs), "for --baseline")
        stacks = [stack for name, stack in pairs if name == self.variant]
        if self.stack and self.stack not in stacks:
            raise Refused(
                f"--baseline: {self.variant} has no case on {self.stack!r}. "
                f"Choose from: {', '.join(stacks)}."
            )


TWO_SIDED = Baseline()


def stored_baseline(outcome: Outcome) -> Baseline:
    """Return the one that the case's run was started with."""
    text = outcome.worst.run.info.study.get("baseline")
    return Baseline.read(text) if text and isinstance(text, str) else TWO_SIDED
