"""The study behind the shift's model, and the fit of a run of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pgasbench.analysis.outcomes import OVERSUBSCRIBED, Outcome
from pgasbench.base.errors import Refused
from pgasbench.models import shift
from pgasbench.results.records import Sample, Value
from pgasbench.study.cases import Case, Planner, plan_cases
from pgasbench.study.composition import compose
from pgasbench.study.study import Study

SIZES = (50_000, 100_000, 200_000, 400_000, 750_000, 1_500_000, 3_000_000)
"""Every other one calibrates, from the first on. The rest test the model."""
SECONDS = 0.4
ROUND_TRIPS = {True: "two-sided", False: "flag"}
"""The latency variant that calibrates a two-sided shift, and a one-sided one."""
TWO_SIDED = ("single-stage", "multi-stage")


@dataclass(frozen=True)
class Fit:
    machine: shift.Calibration
    calibrating: Sequence[Outcome]
    held_out: Sequence[Outcome]

    @property
    def errors(self) -> shift.Times:
        return shift.median_errors(self.machine, self.held_out)

    @property
    def calibration(self) -> dict[str, float]:
        """The bandwidths at the largest size, in bytes per second, and the latency in seconds."""
        names = ("streaming", "random_read", "random_write", "network")
        bandwidths = {name: getattr(self.machine, name).bandwidths[-1] for name in names}
        return bandwidths | {"latency": self.machine.latency}

    def predict(
        self, planner: Planner, ranks: str, particles: str
    ) -> list[tuple[Case, shift.Times]]:
        """The same variant and settings at other rank counts and sizes, given as sweeps."""
        example = self.calibrating[0]
        settings = example.chosen | {"particles": particles}
        options = {"variants": [example.case.variant], "ranks": ranks}
        assignments = [f"{name}={value}" for name, value in settings.items()]
        cases = plan_cases(compose(["shift"], options, assignments, planner.patterns), planner)
        return [(case, shift.predict(self.machine, shift.Work.of(case))) for case in cases]

    def rows(self, planner: Planner, ranks: str, particles: str) -> list[dict[str, Value]]:
        """Measurement beside model on the held-out sizes, then the predictions."""

        def row(case: Case | Sample, source: str, times: shift.Times) -> dict[str, Value]:
            size = case.parameters["particles"]
            return {"ranks": case.ranks, "particles": size, "source": source, **times}

        rows = []
        for each in self.held_out:
            guess = shift.predict(self.machine, shift.Work.of(each.case))
            rows += [
                row(each.case, "measured", shift.measured(each)),
                row(each.case, "model", guess),
            ]
        predictions = self.predict(planner, ranks, particles)
        return rows + [row(case, "model", times) for case, times in predictions]


def study(
    planner: Planner, variant: str, options: Mapping[str, object], assignments: Sequence[str]
) -> Study:
    """One shift variant at the model's sizes, unless others are assigned, and a round trip."""
    given = {name: value for name, value in options.items() if value is not None}
    if not any(each.lower().lstrip().startswith("particles") for each in assignments):
        assignments = [*assignments, f"particles={','.join(map(str, SIZES))}"]
    trip = ROUND_TRIPS[variant.lower() in TWO_SIDED]
    shifts = compose(["shift"], given | {"variants": [variant]}, assignments, planner.patterns)
    trips = compose(["latency"], given | {"variants": [trip]}, (), planner.patterns)
    return shifts.model_copy(update={"cases": (*shifts.cases, *trips.cases), "seconds": SECONDS})


def fit(outcomes: Sequence[Outcome]) -> Fit:
    """Calibrate on a run of one shift variant at three sizes or more, and of a round trip."""
    shifts = [each for each in outcomes if each.case.pattern == "shift"]
    shifts.sort(key=lambda each: float(each.case.parameters["particles"]))
    trips = [
        each.seconds.value for each in outcomes if each.case.pattern == "latency" and each.seconds
    ]
    sizes = {each.case.parameters["particles"] for each in shifts}
    if len(sizes) < 3 or len(sizes) != len(shifts) or len(trips) != 1:
        raise Refused(
            "The model needs one shift variant on one stack and rank count, at three sizes or "
            "more, and one timed round trip. `pgasbench model shift` makes such a run."
        )
    if any(OVERSUBSCRIBED in each.marks for each in shifts):
        raise Refused(
            "These times are of oversubscribed ranks. Calibrate with a CPU for each rank."
        )
    return Fit(shift.calibrate(shifts[::2], trips[0] / 2), shifts[::2], shifts[1::2])
