"""The study behind the shift's model, and the fit of a run of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pgasbench.analysis.outcomes import Outcome
from pgasbench.base.errors import Refused
from pgasbench.launch.choice import choose_first
from pgasbench.models import shift
from pgasbench.results.records import Sample, Value
from pgasbench.running.loop import Observer
from pgasbench.running.studies import run_study
from pgasbench.stacks.config import Site
from pgasbench.study.cases import Case, Planner, plan_cases
from pgasbench.study.composition import compose
from pgasbench.study.request import Request, make_plan, runtimes_for

SIZES = (50_000, 100_000, 200_000, 400_000, 750_000, 1_500_000, 3_000_000)
"""Every other one calibrates, from the first on. The rest test the model."""
SECONDS = 0.4
DEFAULT_VARIANT = "single-stage"
TWO_SIDED = ("single-stage", "multi-stage")
"""These are calibrated with a round trip of messages, and the others with one of flags."""


@dataclass(frozen=True)
class Fit:
    """The calibrated model, with the cases that calibrated it and those that test it."""

    machine: shift.Calibration
    calibrating: Sequence[Outcome]
    held_out: Sequence[Outcome]

    @property
    def errors(self) -> shift.PhaseTimes:
        return shift.median_errors(self.machine, self.held_out)

    @property
    def calibration(self) -> dict[str, float]:
        """The bandwidths at the largest size, in bytes per second, and the latency in seconds."""
        names = ("streaming", "random_read", "random_write", "network")
        bandwidths = {name: getattr(self.machine, name).bandwidths[-1] for name in names}
        return bandwidths | {"latency": self.machine.latency}

    def predict(
        self, planner: Planner, ranks: str, particles: str
    ) -> list[tuple[Case, shift.PhaseTimes]]:
        """The same variant and settings at other rank counts and sizes, given as sweeps."""
        example = self.calibrating[0]
        settings = example.chosen | {"particles": particles}
        options = {"variants": [example.case.variant], "ranks": ranks}
        assignments = [f"{name}={value}" for name, value in settings.items()]
        cases = plan_cases(compose(["shift"], options, assignments, planner.patterns), planner)
        return [(case, shift.predict(self.machine, shift.Work.of(case))) for case in cases]

    def rows(self, planner: Planner, ranks: str, particles: str) -> list[dict[str, Value]]:
        """Measurement beside model on the held-out sizes, then the predictions."""

        def row(case: Case | Sample, source: str, times: shift.PhaseTimes) -> dict[str, Value]:
            size = case.parameters["particles"]
            return {"ranks": case.ranks, "particles": size, "source": source, **times}

        rows = []
        for outcome in self.held_out:
            guess = shift.predict(self.machine, shift.Work.of(outcome.case))
            rows += [
                row(outcome.case, "measured", shift.measured(outcome)),
                row(outcome.case, "model", guess),
            ]
        predictions = self.predict(planner, ranks, particles)
        return rows + [row(case, "model", times) for case, times in predictions]


def measure(
    request: Request, out: Path | None, planner: Planner, observer: Observer, site: Site
) -> Path:
    """Run one shift variant at the model's sizes, unless others are assigned, and a round trip."""
    assignments = request.options.get("set", ())
    if not any(text.lower().lstrip().startswith("particles") for text in assignments):
        assignments = [*assignments, f"particles={','.join(map(str, SIZES))}"]
    shifts = request.of("shift", variants=DEFAULT_VARIANT).having(set=assignments)
    _, study, cases = make_plan(shifts, planner, site)
    if len({case.variant for case in cases}) > 1 or len(study.stacks) > 1:
        raise Refused("The model is of one variant on one stack. Name one of each.")
    trip = "two-sided" if cases[0].variant in TWO_SIDED else "flag"
    trips = request.of("latency").having(variants=trip, set=()).study(planner)
    stacks = study.stacks
    if not stacks:
        first = choose_first(planner, site, cases, runtimes_for(cases))
        stacks = tuple(usable.stack.name for usable in first.usable)
    changes = {"cases": (*study.cases, *trips.cases), "seconds": SECONDS, "stacks": stacks}
    return run_study(study.but(**changes), out, planner, observer, site)


def fit(outcomes: Sequence[Outcome]) -> Fit:
    """Calibrate on a run of one shift variant at three sizes or more, and of a round trip."""
    shifts = [outcome for outcome in outcomes if outcome.case.pattern == "shift"]
    shifts.sort(key=lambda outcome: float(outcome.case.parameters["particles"]))
    latencies = [outcome for outcome in outcomes if outcome.case.pattern == "latency"]
    trips = [latency.seconds.value for latency in latencies if latency.seconds]
    sizes = {outcome.case.parameters["particles"] for outcome in shifts}
    if len(sizes) < 3 or len(sizes) != len(shifts) or len(trips) != 1:
        raise Refused(
            "The model needs one shift variant on one stack and rank count, at three sizes or "
            "more, and one timed round trip. `pgasbench model shift` makes such a run."
        )
    if disturbed := [outcome for outcome in shifts if outcome.is_disturbed]:
        raise Refused(
            f"These times are marked `{disturbed[0].caveat}`. "
            "Calibrate with a free CPU for each rank."
        )
    calibrating, held_out = shifts[::2], shifts[1::2]
    return Fit(shift.calibrate(calibrating, latency=trips[0] / 2), calibrating, held_out)
