"""What a run found that single operations cost on each stack."""

from dataclasses import dataclass
from statistics import median

from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.regression import cores_moved
from pgasbench.results.records import DISTURBED, Layout, Sample

PATTERN = "latency"
BUSY_SECONDS = 0.02
BUSY_CASE = f"{PATTERN}/fetch-add:busy={BUSY_SECONDS * 1e6:.0f}"


@dataclass(frozen=True)
class Primitive:
    """The operation that one variant of the latency pattern times."""

    noun: str
    per_step: int = 1
    """How many a step of that variant holds: two, where it is a round trip."""
    per_message: bool = True
    """Whether a pattern needs one for each message, and not only one for a step."""


@dataclass(frozen=True)
class Cost:
    primitive: Primitive
    seconds: float
    core_latency: float


PRIMITIVES = {
    "two-sided": Primitive("a two-sided message", 2),
    "put": Primitive("a put"),
    "get": Primitive("a get"),
    "fetch-add": Primitive("a fetch-add"),
    "flag": Primitive("a flag", 2, per_message=False),
    "lock": Primitive("a lock and unlock"),
    "barrier": Primitive("a barrier", per_message=False),
    "allreduce": Primitive("a global sum", per_message=False),
}


def is_busy(sample: Sample) -> bool:
    """Whether its target was computing."""
    return bool(sample.parameters.get("busy"))


def cost(sample: Sample) -> float:
    """Return the seconds of one operation, or 0 if the sample does not tell."""
    is_disturbed = any(mark in sample.marks for mark in DISTURBED)
    if is_disturbed or sample.variant not in PRIMITIVES or not sample.batches:
        return 0
    if is_busy(sample):  # a phase is the mean of all ranks, and targets spend nothing in this one
        return 2 * sample.phases.get("transfer", 0)
    return median(sample.batches) / PRIMITIVES[sample.variant].per_step


def stall(sample: Sample) -> float:
    """Return how long an operation waited for its busy target, or 0 if it did not."""
    return cost(sample) if is_busy(sample) and cost(sample) > BUSY_SECONDS / 2 else 0


def paired(layout: Layout) -> Layout:
    """Return the layout whose primitives serve this one. They need pairs of ranks."""
    return Layout(2, min(layout.nodes, 2)) if layout.ranks % 2 and layout.ranks > 1 else layout


def beside(outcome: Outcome) -> list[Sample]:
    """Return the primitives timed on a case's stack, for its layout and with its variables."""
    case = outcome.case
    place = case.stack, paired(case.layout), case.variables
    return [
        sample
        for sample in outcome.worst.run.primitives
        if (sample.stack, sample.layout, sample.variables) == place
        and (sample.variant not in ("barrier", "allreduce") or sample.ranks == case.ranks)
        and cost(sample)
    ]


def cost_beside(outcome: Outcome, variant: str) -> Cost | None:
    """Return an operation's median cost, from launches with the case's core latency if any.

    A virtual machine moves the cores, which can change the cost severalfold.
    """
    timed = [s for s in beside(outcome) if s.variant == variant and not is_busy(s)]
    if not timed:
        return None
    latency = outcome.metric("core_latency")
    samples = [s for s in timed if not cores_moved(s.core_latency, latency)] or timed
    middle = sorted(samples, key=cost)[(len(samples) - 1) // 2]
    return Cost(PRIMITIVES[variant], cost(middle), middle.core_latency)
