"""A row for each case. summary.csv, the frames and the page's table show these."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgasbench.analysis.curves import efficiencies
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Standing
from pgasbench.analysis.statistics import Estimate
from pgasbench.results.records import SAMPLE_METRICS


@dataclass(frozen=True, slots=True)
class CaseRow:
    """One case over all its launches. What was not measured is None, or NaN among `metrics`."""

    standing: Standing
    """The case itself, its baseline and its speed-up."""
    launches: int
    seconds: Estimate | None
    rate: Estimate | None
    times_floor: Estimate | None
    efficiency: Estimate | None
    joules: Estimate | None
    joules_reason: str
    """Why the energy was not measured."""
    metrics: dict[str, float]
    """By the names of SAMPLE_METRICS."""
    digests: tuple[str, ...]
    vectors: tuple[str, ...]
    transports: tuple[str, ...]

    @property
    def outcome(self) -> Outcome:
        return self.standing.outcome

    @property
    def speedup(self) -> Estimate | None:
        return self.standing.speedup

    @property
    def bandwidth(self) -> Estimate | None:
        """In bytes per second."""
        return self.seconds.inverted(self.outcome.case.bytes) if self.seconds else None


def case_rows(standings: Sequence[Standing]) -> list[CaseRow]:
    """Return a row for each case. Efficiencies are relative to the fewest ranks among these."""
    efficiency = efficiencies([standing.outcome for standing in standings])
    return [_row(standing, efficiency.get(id(standing.outcome))) for standing in standings]


def _row(standing: Standing, efficiency: Estimate | None) -> CaseRow:
    outcome = standing.outcome
    samples, timed = [seen.sample for seen in outcome.observations], outcome.timed_samples
    return CaseRow(
        standing=standing,
        launches=len(outcome.times or samples),
        seconds=outcome.seconds,
        rate=outcome.rate,
        times_floor=outcome.times_floor,
        efficiency=efficiency,
        joules=outcome.joules,
        joules_reason=next((sample.no_watts for sample in timed if sample.no_watts), ""),
        metrics={name: outcome.metric(name) for name in SAMPLE_METRICS},
        digests=tuple(dict.fromkeys(sample.digest for sample in samples if sample.digest)),
        vectors=tuple(sorted({sample.vectors for sample in samples if sample.vectors})),
        transports=tuple(sorted({sample.transport for sample in timed if sample.transport})),
    )
