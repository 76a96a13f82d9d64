"""Launch one case with tracing on."""

from dataclasses import dataclass, replace

from pgasbench.launch.launch import Launch
from pgasbench.launch.watch import carry_out, parse_record
from pgasbench.results.records import Sample
from pgasbench.timelines.events import STEPS, Origin, Span, Timeline

SHORTEST_DELAY = 0.08
"""Seconds: longer than several time slices, so that it stands out even where ranks share cores."""


@dataclass(frozen=True)
class SlowRank:
    rank: int
    step: int = STEPS
    seconds: float | None = None
    """None for a delay that suits the case."""


class NotTraced(Exception):
    """The case was wrong, unsupported, or did not come to its end."""

    def __init__(self, sample: Sample, reason: str) -> None:
        super().__init__(f"{sample.pattern}/{sample.variant} on {sample.stack}: {reason}")


def record(launch: Launch, slow: SlowRank | None = None) -> Timeline:
    """Only steps that passed their check make a timeline."""
    arguments = ["--trace"]
    if slow:
        arguments += [f"--slow-rank={slow.rank}", f"--slow-step={slow.step}"]
        arguments += [f"--delay={slow.seconds or _plain_delay(launch)}"]
    samples: list[Sample] = []
    spans: list[Span] = []

    def collect(line: str) -> None:
        if (found := parse_record(line)) and found["record"] == "spans":
            spans.extend(Span(found["rank"], *each) for each in found["spans"])

    outcome = carry_out(replace(launch, arguments=tuple(arguments)), samples.append, collect)
    (sample,), (case,) = samples, launch.cases
    if sample.status != "ok":
        raise NotTraced(sample, f"{sample.status}, so there is no timeline: {sample.reason}")
    if len({span.rank for span in spans}) != case.ranks:
        raise NotTraced(sample, "the launcher garbled some ranks' events. Try again.")
    origin = Origin(
        pattern=case.pattern,
        variant=case.variant,
        case=case.case,
        stack=sample.stack,
        node_of=tuple(place["node"] for place in outcome.header["placement"]),
        marks=sample.marks,
        digest=sample.digest,
    )
    return Timeline(origin, tuple(spans))


def _plain_delay(launch: Launch) -> float:
    """Twice what all steps take without one, so that a rank that need not wait is long done."""
    undelayed = 1e-9 * max(span.end for span in record(launch).spans)
    return max(SHORTEST_DELAY, round(2 * undelayed, 2))
