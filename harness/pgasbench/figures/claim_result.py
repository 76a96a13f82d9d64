"""The result of judging a paper's claim, as records. `verdict_words` puts them into words."""

from dataclasses import dataclass
from enum import Enum, auto

from pgasbench.analysis.statistics import Estimate
from pgasbench.figures.catalog import Claim
from pgasbench.figures.evidence import ClaimEvidence, Obstacle
from pgasbench.figures.points import FigurePoint
from pgasbench.study.cases import Case


class ClaimStatus(Enum):
    HOLDS = auto()
    REVERSED = auto()
    # At the paper's scale:
    UNCLEAR = auto()
    UNTESTABLE = auto()
    # On this machine:
    EQUAL = auto()
    UNDECIDED = auto()
    # In a simulation:
    DEPENDS_ON_INPUT = auto()
    OUTSIDE_MODEL = auto()
    CALIBRATION = auto()


@dataclass(frozen=True)
class Tally:
    """How many points a claim covers, and how many of them are clearly for and against it."""

    points: int
    agree: int
    disagree: int


@dataclass(frozen=True)
class Blocked:
    """No point counts. These obstacles keep out the one that came closest."""

    obstacles: tuple[Obstacle, ...]


@dataclass(frozen=True)
class Pooled:
    """The claim's measure on this machine, averaged over the points that count."""

    evidence: tuple[ClaimEvidence, ...]
    value: Estimate
    tally: Tally
    is_contradicted: bool = False
    """Whether a point clearly disagrees with the average, or with another point."""
    launches_needed: int | None = None
    """For an undecided ratio, about how many launches would decide it."""


@dataclass(frozen=True)
class InputRanges:
    """The lowest and highest simulated ratio across the ranges of the platform's inputs."""

    inputs: tuple[str, ...]
    low: Estimate
    high: Estimate
    strongest: str
    """The input whose range changes the ratio most."""


class Circumstance(Enum):
    """A reason that has no values."""

    COMPUTED = auto()
    """The figure follows from the plan, so it is the same on every machine."""
    NOT_THE_PAPERS_ENDS = auto()
    """A computed figure lacks the paper's smallest or largest run."""
    INPUT_OF_PLATFORM = auto()
    CAUSE_NOT_MODELLED = auto()
    EQUAL_MESSAGE_COSTS = auto()
    RANGES_NOT_SIMULATED = auto()


Grounds = Tally | Blocked | Pooled | InputRanges | Circumstance


@dataclass(frozen=True)
class Ruling:
    status: ClaimStatus
    grounds: Grounds


@dataclass(frozen=True)
class ClaimResult:
    claim: Claim
    at_scale: Ruling
    """At the paper's scale, or in a simulation of it."""
    here: Ruling | None = None
    """At the paper's message sizes, on the ranks that ran. A simulation has none."""
    evidence: tuple[ClaimEvidence, ...] = ()
    """The measurements to show: those that count, or else those that came closest."""
    unpaired: tuple[FigurePoint, ...] = ()
    """Without any evidence, the claim's own points, which had nothing to be compared with."""
    planned: tuple[Case, ...] = ()
    """The cases behind a computed figure."""
