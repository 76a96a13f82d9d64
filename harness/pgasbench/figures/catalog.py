"""The descriptions of the figures: a TOML file for each paper, with its studies and its claims."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict

from pgasbench.base.errors import Refused, require_known
from pgasbench.base.typed import Frozen, read_toml
from pgasbench.results.records import Value

PAPERS = ("shan", "preissl", "tang", "anton", "fiedler")
SCALES = ("share", "machine", "paper")
EVERY_FIGURE = "all"
SIMULATED_SUFFIX = "-simulated"

Settings = dict[str, Value]
Span = tuple[float, float]


class Described(Frozen):
    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="null")


class Cases(Described):
    """Variants that run in each layout of a study."""

    variants: tuple[str, ...]
    set: Settings = {}
    group_nodes: float | None = None
    """Chooses a transpose's `procs`, so that an xy group fills this many nodes."""
    only: Literal["machine", "paper"] | None = None
    most_ranks: int | None = None
    """Where simulating these variants would take too long beyond."""


class Problem(Described):
    """A study's problem at one scale."""

    set: Settings = {}
    first_particles: int | None = None
    """For strong scaling: those of a rank in the first launch. Larger launches share them out."""
    calibration: tuple[int, ...] = ()
    """The particle counts at which the shift's model is calibrated and tested."""


class PaperProblem(Problem):
    ranks: str = ""
    nodes: str = ""
    ppn: str


class MachineProblem(Problem):
    ladder: Literal["doubling", "pairs", "largest"] = "doubling"


class Share(Described):
    """What one rank has of the paper's problem, at one count on the paper's axis or a range."""

    of: int | tuple[int, int]
    set: Settings
    """R stands for the ranks at hand, as in 4Rx2Rx1 or R/2."""

    @property
    def counts(self) -> tuple[int, int]:
        return self.of if isinstance(self.of, tuple) else (self.of, self.of)


class ShareProblem(Problem):
    shares: tuple[Share, ...]
    unit: Literal["core", "node"] = "core"
    """What a rank is in the paper."""
    kept: str
    """What a rank has as in the paper, and what not, in words."""


class SimulatedProblem(PaperProblem):
    platform: str
    scaled: str
    """How it is smaller than the paper's, in words."""
    cases: tuple[Cases, ...]
    beyond: PaperProblem | None = None
    """Where the model carries on, if not at the paper's own sizes."""


class Experiment(Described):
    """A study at every scale. Several figures may be drawn from one run of it."""

    pattern: str
    cases: tuple[Cases, ...]
    published: str
    """What the paper ran, in words."""
    paper: PaperProblem
    machine: MachineProblem
    share: ShareProblem | None = None
    """Without one, the share scale is the machine's."""
    launches: int = 6
    """At the share scale, as many as the study's cost allows."""
    unseen: str = ""
    """What few ranks cannot show, in words."""
    simulated: SimulatedProblem | None = None
    domains: int | None = None
    """The most toroidal domains of a shift. Further ranks split them into radial shells."""
    dropin: bool = False
    """Whether the MPI stacks run once more with the drop-in preloaded."""


class Series(Described):
    """A curve or bar under the paper's name, and the cases that stand for it here."""

    name: str
    where: Settings = {}
    runtime: Literal["mpi", "pgas"] | None = None
    """`pgas` is drawn for one-sided MPI too, but judged on it only if no other runtime ran."""
    dropin: bool = False
    phases: tuple[str, ...] = ()
    """The parts of a step that count; by default all of it."""


class Panel(Described):
    """A vertical axis."""

    label: str
    metric: Literal["time", "relative time", "rate", "bandwidth", "share"]
    factor: float = 1
    """From our unit to the label's."""
    series: tuple[str, ...] = ()
    """Those to draw; by default all."""
    phases: tuple[str, ...] = ()


class Claim(Described):
    """A statement of the paper, as a measure that is to lie above or below a bound."""

    text: str
    cited: str
    numbers: dict[str, float] = {}
    """Only those that the paper's text or tables give."""
    reported: str = ""
    """The same as a sentence, for the caption."""
    ranks: Span
    nodes: Span
    message_bytes: Span
    """Of the mean message. Where the paper gives none, it is that of its problem here."""
    where: Settings = {}
    measure: Literal["speed", "efficiency", "share", "accuracy", "shrinkage"] = "speed"
    of: str
    against: tuple[str, ...] = ()
    """The series whose fastest is the reference."""
    at: dict[str, int] = {}
    """Or else the one coordinate in which the reference differs, in the same series."""
    phases: tuple[str, ...] = ()
    side: Literal["above", "below"] = "above"
    bound: float = 1
    nodes_needed: int = 0
    """For a claim that is about scale alone: the fewest nodes that test it."""
    missing: str = ""
    """For a simulated one: the cause that the paper names, where the model lacks it."""


class Simulated(Described):
    """What a description has in place of its own when it is simulated.

    Its claims are the paper's trends, at the sizes that a simulation reaches.
    """

    claims: tuple[Claim, ...] = ()
    """Without any, the figure is among the platform's inputs, and is drawn as its calibration."""
    title: str = ""
    kind: Literal["curves"] = "curves"
    x_label: str = "Cores"
    where: Settings = {}
    panel_by: tuple[str, ...] = ()
    panels: tuple[Panel, ...] = ()
    series: tuple[Series, ...] = ()
    notes: tuple[str, ...] = ()


class Description(Described):
    title: str
    cited: str
    study: str
    kind: Literal["curves", "bars", "stacked", "table", "distribution"] = "curves"
    x: str = "ranks"
    x_label: str = ""
    where: Settings = {}
    panel_by: tuple[str, ...] = ()
    constant: str = ""
    """The coordinate that the scaling keeps, which tells its cases from the model's calibration."""
    modelled: tuple[str, ...] = ()
    """The series beside which the shift's model is drawn."""
    panels: tuple[Panel, ...]
    series: tuple[Series, ...]
    claims: tuple[Claim, ...]
    notes: tuple[str, ...] = ()
    simulated: Simulated | None = None


class Omission(Described):
    """A measured figure or table that has no study here."""

    cited: str
    title: str
    reason: str


class Paper(Described):
    authors: str
    title: str
    notes: tuple[str, ...] = ()
    """For the caption of each of its figures."""
    studies: dict[str, Experiment]
    figures: dict[str, Description]
    omitted: tuple[Omission, ...] = ()


@dataclass(frozen=True)
class Figure:
    name: str
    described: Description
    paper: Paper
    is_simulated: bool = False

    @property
    def heading(self) -> str:
        kind = ", simulated" * self.is_simulated + " as the calibration" * self.is_calibration
        return f"{self.name}{kind}: {self.described.title}"

    @property
    def is_calibration(self) -> bool:
        return self.is_simulated and not self._simulation()[0].claims

    @property
    def stem(self) -> str:
        """Of its files."""
        return self.name + SIMULATED_SUFFIX * self.is_simulated

    @property
    def folder(self) -> str:
        """Of its run, among those of other figures."""
        return self.described.study + SIMULATED_SUFFIX * self.is_simulated

    @property
    def simulated_problem(self) -> SimulatedProblem:
        return self._simulation()[1]

    def _simulation(self) -> tuple[Simulated, SimulatedProblem]:
        if not (self.described.simulated and self.experiment.simulated):
            able = ", ".join(name for name, each in figures().items() if each.described.simulated)
            raise Refused(f"{self.name} cannot be simulated. These can: {able}.")
        return self.described.simulated, self.experiment.simulated

    def simulated(self) -> "Figure":
        own = self._simulation()[0]
        changes = {
            key: value for key, value in own if value or key in ("where", "panel_by", "notes")
        }
        return Figure(self.name, self.described.but(**changes), self.paper, True)

    @property
    def experiment(self) -> Experiment:
        return self.paper.studies[self.described.study]

    @property
    def is_computed(self) -> bool:
        """Whether it follows from the plan alone, and needs no run."""
        return self.described.kind == "distribution"

    @property
    def citation(self) -> str:
        return f'{self.paper.authors}, "{self.paper.title}", {self.described.cited}'


@cache
def papers() -> tuple[Paper, ...]:
    files = (Path(__file__).with_name("papers") / f"{name}.toml" for name in PAPERS)
    return tuple(Paper.model_validate(read_toml(file, "paper")) for file in files)


def figures() -> dict[str, Figure]:
    return {
        name: Figure(name, described, paper)
        for paper in papers()
        for name, described in paper.figures.items()
    }


def find(names: Sequence[str], *, simulated: bool = False) -> list[Figure]:
    """The named figures, once each."""
    known = figures()
    wanted = dict.fromkeys(name.strip().lower() for name in names)
    require_known("figure", wanted, [*known, EVERY_FIGURE])
    every = (name for name, each in known.items() if each.described.simulated or not simulated)
    found = [known[name] for name in (every if EVERY_FIGURE in wanted else wanted)]
    return [each.simulated() for each in found] if simulated else found
