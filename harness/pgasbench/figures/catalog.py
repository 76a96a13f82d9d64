"""The descriptions of the figures: a TOML file for each paper, with its studies and its claims."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict

from pgasbench.base.errors import Refused, require_known
from pgasbench.base.toml_input import Frozen, read_toml
from pgasbench.results.records import Value

PAPERS = ("shan", "preissl", "tang", "anton", "fiedler")
SCALES = ("share", "machine", "paper")
EVERY_FIGURE = "all"
SIMULATED_SUFFIX = "-simulated"

Settings = dict[str, Value]
Span = tuple[float, float]
"""The lowest and the highest value, both included."""


class CatalogEntry(Frozen):
    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="null")


class Cases(CatalogEntry):
    """Variants that run in each layout of a study."""

    variants: tuple[str, ...]
    set: Settings = {}
    group_nodes: float | None = None
    """Chooses a transpose's `procs`, so that an xy group fills this many nodes."""
    only: Literal["machine", "paper"] | None = None
    most_ranks: int | None = None
    """Simulating these variants on more ranks would take too long."""


class ScaledProblem(CatalogEntry):
    """A study's problem at one scale."""

    set: Settings = {}
    first_particles: int | None = None
    """For strong scaling: a rank's particles in the first launch. Later ones keep the total."""
    calibration: tuple[int, ...] = ()
    """The particle counts at which the shift's model is calibrated and tested."""


class PaperProblem(ScaledProblem):
    ranks: str = ""
    nodes: str = ""
    ppn: str


class MachineProblem(ScaledProblem):
    ladder: Literal["doubling", "pairs", "largest"] = "doubling"


class RankShare(CatalogEntry):
    """What one rank has of the paper's problem, at one count on the paper's axis or a range."""

    of: int | tuple[int, int]
    set: Settings
    """R stands for the ranks at hand, as in 4Rx2Rx1 or R/2."""

    @property
    def counts(self) -> tuple[int, int]:
        return self.of if isinstance(self.of, tuple) else (self.of, self.of)


class ShareProblem(ScaledProblem):
    shares: tuple[RankShare, ...]
    unit: Literal["core", "node"] = "core"
    """What a rank is in the paper."""
    kept: str
    """For the caption: in what a rank's work is like the paper's, and in what it is not."""


class SimulatedProblem(PaperProblem):
    platform: str
    scaled: str
    """How it is smaller than the paper's, in words."""
    cases: tuple[Cases, ...]
    beyond: PaperProblem | None = None
    """The sizes to which the model is extrapolated; by default the paper's."""


class Experiment(CatalogEntry):
    """A study at every scale. Several figures may be drawn from one run of it."""

    pattern: str
    cases: tuple[Cases, ...]
    published: str
    """What the paper ran, in words."""
    paper: PaperProblem
    machine: MachineProblem
    share: ShareProblem | None = None
    """Without one, `--scale share` runs the machine's problem."""
    launches: int = 6
    """How many launches `--scale share` makes."""
    unseen: str = ""
    """What few ranks cannot show, in words."""
    simulated: SimulatedProblem | None = None
    domains: int | None = None
    """The most toroidal domains of a shift. Further ranks split them into radial shells."""
    dropin: bool = False
    """Whether the MPI stacks run once more with the drop-in preloaded."""


class Series(CatalogEntry):
    """A curve or bar under the paper's name, and the cases that stand for it here."""

    name: str
    where: Settings = {}
    runtime: Literal["mpi", "pgas"] | None = None
    """`pgas` is drawn for one-sided MPI too, but judged on it only if no other runtime ran."""
    dropin: bool = False
    phases: tuple[str, ...] = ()
    """The parts of a step that count; by default all of it."""


class Panel(CatalogEntry):
    """A vertical axis."""

    label: str
    metric: Literal["time", "relative time", "rate", "bandwidth", "share"]
    factor: float = 1
    """From our unit to the label's."""
    series: tuple[str, ...] = ()
    """Those to draw; by default all."""
    phases: tuple[str, ...] = ()


class Claim(CatalogEntry):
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
    """The mean message's size: from the paper, or else from our plan of its problem."""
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

    @property
    def is_fraction(self) -> bool:
        """Whether the measure is a percentage, and not a ratio to a reference."""
        return self.measure in ("share", "accuracy")


class Simulated(CatalogEntry):
    """The keys that replace a figure's own when it is simulated.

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


class FigureSpec(CatalogEntry):
    """A figure or table of a paper: what it draws, from which study, and what it claims."""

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


class Omission(CatalogEntry):
    """A measured figure or table that has no study here."""

    cited: str
    title: str
    reason: str


class Paper(CatalogEntry):
    authors: str
    title: str
    closest_runtime: str
    """The runtime that stands in for the paper's PGAS language, where several could."""
    notes: tuple[str, ...] = ()
    """For the caption of each of its figures."""
    studies: dict[str, Experiment]
    figures: dict[str, FigureSpec]
    omitted: tuple[Omission, ...] = ()


@dataclass(frozen=True)
class Figure:
    name: str
    spec: FigureSpec
    paper: Paper
    is_simulated: bool = False

    @property
    def heading(self) -> str:
        if self.is_calibration:
            return f"{self.name}, simulated as the calibration: {self.spec.title}"
        if self.is_simulated:
            return f"{self.name}, simulated: {self.spec.title}"
        return f"{self.name}: {self.spec.title}"

    @property
    def is_calibration(self) -> bool:
        return self.is_simulated and not self._simulation()[0].claims

    @property
    def stem(self) -> str:
        """The name of its files, without their extension."""
        return self.name + self._suffix

    @property
    def folder(self) -> str:
        """The name of its run's folder, where several figures are run together."""
        return self.spec.study + self._suffix

    @property
    def _suffix(self) -> str:
        return SIMULATED_SUFFIX if self.is_simulated else ""

    @property
    def simulated_problem(self) -> SimulatedProblem:
        return self._simulation()[1]

    def _simulation(self) -> tuple[Simulated, SimulatedProblem]:
        if not (self.spec.simulated and self.experiment.simulated):
            able = ", ".join(_with_simulation())
            raise Refused(f"{self.name} cannot be simulated. These can: {able}.")
        return self.spec.simulated, self.experiment.simulated

    def simulated(self) -> "Figure":
        """The same figure, with the keys of its simulation in place of its own."""
        simulation, _ = self._simulation()
        never_inherited = ("where", "panel_by", "notes")
        changes = {key: value for key, value in simulation if value or key in never_inherited}
        return Figure(self.name, self.spec.but(**changes), self.paper, is_simulated=True)

    @property
    def experiment(self) -> Experiment:
        return self.paper.studies[self.spec.study]

    @property
    def is_computed(self) -> bool:
        """Whether it follows from the plan alone, and needs no run."""
        return self.spec.kind == "distribution"

    @property
    def citation(self) -> str:
        return f'{self.paper.authors}, "{self.paper.title}", {self.spec.cited}'


@cache
def papers() -> tuple[Paper, ...]:
    files = (Path(__file__).with_name("papers") / f"{name}.toml" for name in PAPERS)
    return tuple(Paper.model_validate(read_toml(file, "paper")) for file in files)


def figures() -> dict[str, Figure]:
    return {
        name: Figure(name, spec, paper)
        for paper in papers()
        for name, spec in paper.figures.items()
    }


def find(names: Sequence[str], *, simulated: bool = False) -> list[Figure]:
    """The named figures, once each."""
    known = figures()
    wanted = dict.fromkeys(name.strip().lower() for name in names)
    require_known("figure", wanted, [*known, EVERY_FIGURE])
    if EVERY_FIGURE in wanted:
        wanted = dict.fromkeys(_with_simulation() if simulated else known)
    return [known[name].simulated() if simulated else known[name] for name in wanted]


def _with_simulation() -> list[str]:
    return [name for name, figure in figures().items() if figure.spec.simulated]
