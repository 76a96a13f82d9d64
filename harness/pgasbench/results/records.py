"""The frozen records that pass between the stages, and that a run folder stores."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

FORMAT = 1
SIMULATED = "simulated"
"""The mark of a stack, and of its samples, whose times are a simulator's."""

Status = Literal["ok", "wrong", "crashed", "timeout", "unsupported"]
Value = int | float | str


class Record(BaseModel):
    """Immutable; keys that a later release adds are passed over."""

    model_config = ConfigDict(frozen=True)


class ParameterInfo(Record):
    """A parameter as the kernels describe it. An empty default is derived from the others."""

    name: str
    kind: Literal["count", "bytes", "real", "shape", "choice"]
    default: str
    help: str
    choices: tuple[str, ...] = ()


class VariantInfo(Record):
    """An algorithm, with the parameters that only it takes."""

    name: str
    summary: str
    origin: str
    """The paper that it comes from; empty for the project's own."""
    baseline: bool
    parameters: tuple[ParameterInfo, ...] = ()
    runtimes: tuple[str, ...] = ()


class PatternInfo(Record):
    """A pattern, with the parameters that all its variants take."""

    name: str
    summary: str
    unit: str
    parameters: tuple[ParameterInfo, ...]
    variants: tuple[VariantInfo, ...]
    ranked: bool = True
    """False where the variants are different operations, so that none can be said to win."""

    def is_own(self, variant: VariantInfo) -> bool:
        """Whether a variant is this project's rival to the papers' algorithms."""
        return self.ranked and variant in self.variants and not variant.origin


class StackInfo(Record):
    """A stack as a run saw it."""

    name: str
    runtime: str
    implementation: str = ""
    version: str = ""
    transport: str = ""
    usable: bool
    reason: str = ""
    compiler: str = ""
    flags: tuple[str, ...] = ()
    environment: dict[str, str] = {}
    launch_lines: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()
    """The optional features that a probe found to work."""
    identity: dict[str, str] = {}
    """A hash of each thing that must stay the same for the run to be resumed."""


class Machine(Record):
    """Where the harness ran."""

    cpu: str
    cores: int
    memory_bytes: int
    system: str


class RunInfo(Record):
    """The content of run.json."""

    format: int = FORMAT
    version: str
    commit: str = ""
    started: str
    seed: int
    study: dict[str, JsonValue]
    kernel_hash: str
    machine: Machine
    stacks: tuple[StackInfo, ...]
    patterns: tuple[PatternInfo, ...]
    spent_seconds: float = 0
    """What a run with a precision has used of its budget, in all its sittings."""


class Sample(Record):
    """One case in one launch: a line of samples.jsonl. Times are seconds per step."""

    pattern: str
    variant: str
    runtime: str
    stack: str
    ranks: int
    nodes: int = 1
    asked_nodes: int | None = None
    """`nodes` is what the ranks found."""
    ppn: int | None = None
    hosts: tuple[str, ...] = ()
    """Per node, as the ranks found them."""
    node_seconds: tuple[float, ...] = ()
    """Per node, the time of its slowest rank."""
    parameters: dict[str, Value]
    derived: tuple[str, ...] = ()
    """The parameters whose values follow from the others and the rank count."""
    problem: str = ""
    """Samples of one problem must agree in their digest."""
    round: int
    log: str = ""
    """The launch's output, relative to the run folder."""
    status: Status
    reason: str = ""
    repeat: str = ""
    """For a failed case, the command that checks it alone."""
    digest: str = ""
    steps: int = 0
    """Steps in each batch."""
    batches: tuple[float, ...] = ()
    """The slowest rank's time in each batch; empty unless the case was timed and right."""
    phases: dict[str, float] = {}
    watts: float = 0
    """The mean power of all nodes during the batches; 0 where `no_watts` says why."""
    no_watts: str = ""
    floor: float = 0
    """The time to copy the step's bytes locally, in the same launch; 0 if there is none."""
    core_latency: float = 0
    """One way between the CPUs of rank 0 and the next rank on its node; 0 if not measured."""
    vectors: str = ""
    """The instruction set that the shared code chose."""
    items: float = 0
    """What the pattern's unit counts, per step."""
    unit: str = ""
    messages: float = 0
    bytes: float = 0
    marks: tuple[str, ...] = ()
    """Where the number came from: oversubscribed, shared memory only, unoptimised library."""


class RankPlace(Record):
    """Where one rank found itself."""

    node: int
    """An index into the launch's hosts."""
    cpus: str
    """The hardware threads that it may run on, such as 0-3,8."""


class LaunchInfo(Record):
    """Where a launch ran, and what was amiss with it: a line of launches.jsonl."""

    log: str
    stack: str
    hosts: tuple[str, ...] = ()
    placement: tuple[RankPlace, ...] = ()
    """Per rank."""
    warnings: tuple[str, ...] = ()
