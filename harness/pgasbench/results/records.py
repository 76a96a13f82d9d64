"""The frozen records that pass between the stages, and that a run folder stores."""

from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, JsonValue

from pgasbench.base.toml_input import Frozen

FORMAT = 1


class Mark(str, Enum):
    """A caveat on a time. Its value is the label that runs store and reports show.

    Records hold marks as strings, since a runtime or a later release may have others. A member
    equals its label, so `Mark.SIMULATED in sample.marks` works.
    """

    SIMULATED = "simulated"
    OVERSUBSCRIBED = "oversubscribed"
    BUSY_CPUS = "busy CPUs"
    BUSY_THREAD = "thread on a rank's CPU"
    COARSE_CLOCK = "coarse clock"
    WRONG_ELSEWHERE = "wrong in another case"
    UNFINISHED = "unfinished run"
    COMPLAINED = "errors in the log"
    BY_HAND = "launched by hand"
    SHARED_MEMORY = "shared memory only"
    LOOPBACK = "loopback only"
    SOCKETS = "over sockets"
    UNOPTIMISED = "unoptimised library"
    DEBUG = "debug library"
    SLOW_KERNELS = "unoptimised kernels"

    def __str__(self) -> str:
        return self.value


BUSY_SHARE = 0.5
"""Of a case's launches, or of a launch's cases. With fewer, Mark.BUSY_CPUS does not count."""
TRANSPORT_MARKS = (Mark.SHARED_MEMORY, Mark.LOOPBACK, Mark.SOCKETS)
DISTURBED = (Mark.OVERSUBSCRIBED, Mark.BUSY_CPUS, Mark.COARSE_CLOCK)
"""The marks of times that reflect the machine's state, and not the runtime."""
UNRANKED = (*DISTURBED, Mark.WRONG_ELSEWHERE)
"""The marks of times that are shown, but not compared with others."""
DROPIN_SUFFIX = "+dropin"
"""Ends the name of a stack that runs with the drop-in all-to-all preloaded."""

Status = Literal["ok", "wrong", "crashed", "timeout", "unsupported"]
FAILURES: tuple[Status, ...] = ("wrong", "crashed", "timeout")
Value = int | float | str


def is_variable(name: str) -> bool:
    """Whether a parameter of a case is a variable of the environment, which alone has capitals."""
    return name != name.lower()


class Record(Frozen):
    """Immutable; keys that a later release adds are passed over."""


class Layout(NamedTuple):
    """How many ranks run, and on how many nodes."""

    ranks: int
    nodes: int = 1

    @property
    def ppn(self) -> int:
        return -(-self.ranks // self.nodes)


class CaseKey(NamedTuple):
    """Equal for one case, whether it is planned or measured, and however it was asked for."""

    stack: str
    pattern: str
    variant: str
    layout: Layout
    chosen: tuple[tuple[str, Value], ...]


class Resolved(Record):
    """What a planned case and its samples have in common."""

    pattern: str
    variant: str
    ranks: int
    nodes: int = 1
    parameters: dict[str, Value]
    derived: tuple[str, ...] = ()
    """The parameters whose values follow from the others and the rank count."""

    @property
    def layout(self) -> Layout:
        """As it was asked for."""
        return Layout(self.ranks, self.nodes)

    @property
    def variables(self) -> dict[str, Value]:
        """What `--env` sets for this case. An empty value leaves the variable unset."""
        return {name: value for name, value in self.parameters.items() if is_variable(name)}

    def key_on(self, stack: str) -> CaseKey:
        chosen = sorted(item for item in self.parameters.items() if item[0] not in self.derived)
        return CaseKey(stack, self.pattern, self.variant, self.layout, tuple(chosen))


@dataclass(frozen=True)
class Metric:
    """Marks a number that a binary reports under its field's name in Sample.

    That makes it a column of summary.csv and of both frames, checked when it is read.
    """

    unit: str
    source: Literal["plan", "launch", "timing"] = "timing"
    """Unless the plan counts it, 0 means that it was not measured."""
    heading: str = ""
    """Of its column on the page, if it is to have one."""


class ParameterInfo(Record):
    """A parameter as the kernels describe it. An empty default is derived from the others."""

    name: str
    kind: Literal["count", "bytes", "real", "shape", "choice", "file"]
    default: str
    help: str
    choices: tuple[str, ...] = ()
    is_size: bool = False
    """Whether the problem's memory grows with it."""
    small: str = ""
    """A value at which ranks on a laptop do little but communicate."""
    tiny: tuple[str, ...] = ()
    """The values that `verify` tries."""


class VariantInfo(Record):
    """An algorithm, with the parameters that only it takes."""

    name: str
    summary: str
    origin: str
    """The paper that it comes from; empty for the project's own."""
    baseline: bool
    parameters: tuple[ParameterInfo, ...] = ()
    runtimes: tuple[str, ...] = ()
    like: str = ""
    """For a user's own variant, the one that it stands in for."""


class PatternInfo(Record):
    """A pattern, with the parameters that all its variants take."""

    name: str
    summary: str
    unit: str
    parameters: tuple[ParameterInfo, ...]
    variants: tuple[VariantInfo, ...]
    ranked: bool = True
    """False where the variants are different operations, so that none can be said to win."""
    variants_of: str = ""
    """The pattern whose variants' files serve this one too."""

    @property
    def folder(self) -> str:
        """Of its variants' files, in each runtime's."""
        return self.variants_of or self.name

    def is_own(self, variant: VariantInfo) -> bool:
        """Whether a variant is this project's rival to the papers' algorithms."""
        return self.ranked and variant in self.variants and not variant.origin


class StackInfo(Record):
    """A stack as a run saw it."""

    name: str
    runtime: str
    implementation: str = ""
    version: str = ""
    built_with: str = ""
    """The wrapper's library, where the ranks loaded another."""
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
    """The rest of its set-up: binary, launcher, libraries, files and the paths in variables."""
    samples_due: int = 0
    """In the study's first rounds. 0 where that was not known in advance."""


class Diagnosis(Record):
    """What would spoil a comparison, and its fix."""

    stack: str = ""
    """Empty for a fault of the machine."""
    kind: str
    problem: str
    cure: str

    def __str__(self) -> str:
        return f"{self.problem} {self.cure}"


class Machine(Record):
    """Where the harness ran."""

    cpu: str
    cores: int
    memory_bytes: int
    system: str
    settings: str = ""
    """Those of the system that bear on speed, such as its use of huge pages."""


class RunInfo(Record):
    """The content of run.json."""

    format: int = FORMAT
    version: str
    commit: str = ""
    started: str
    label: str = ""
    seed: int
    study: dict[str, JsonValue]
    kernel_hash: str
    inputs: dict[str, str] = {}
    """The hash of each input file, by the name of its copy in the run's folder."""
    machine: Machine
    stacks: tuple[StackInfo, ...]
    patterns: tuple[PatternInfo, ...]
    resumable: bool = True
    """Whether its launches are a study's own rounds."""
    spent_seconds: float = 0
    """What a run with a precision has used of its budget, resumptions included."""
    diagnoses: tuple[Diagnosis, ...] = ()
    """What `doctor` would have said of the stacks that were timed."""

    @property
    def file_names(self) -> dict[str, str]:
        """What the files that parameters name were called, by their hashes."""
        names = self.study.get("file_names")
        return {key: str(name) for key, name in names.items()} if isinstance(names, dict) else {}

    @property
    def resumable_stacks(self) -> list[StackInfo]:
        return [stack for stack in self.stacks if stack.identity and self.resumable]


class Sample(Resolved):
    """One case in one launch: a line of samples.jsonl. Times are seconds per step."""

    runtime: str
    stack: str
    renamed_from: Annotated[str, Field(exclude=True)] = ""
    """The stack's stored name, where merging runs has numbered `stack`. It is never stored."""
    asked_nodes: int | None = None
    """`nodes` is what the ranks found."""
    ppn: int | None = None
    hosts: tuple[str, ...] = ()
    """Per node, as the ranks found them."""
    node_seconds: tuple[float, ...] = ()
    """Per node, the time of its slowest rank."""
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
    phase_scale: float = 1
    """The phases have a batch of their own, and were multiplied by this to add up to the median."""
    watts: Annotated[float, Metric("W", heading="Power")] = 0
    """The mean power of all nodes during the batches; 0 where `no_watts` says why."""
    no_watts: str = ""
    floor: Annotated[float, Metric("s")] = 0
    """The time to copy the step's bytes locally, in the same launch; 0 if there is none."""
    core_latency: Annotated[float, Metric("s", "launch")] = 0
    """One way between the CPUs of rank 0 and the next rank on its node, as the case was timed."""
    vectors: str = ""
    """The instruction set that the shared code chose."""
    transport: str = ""
    """What carried the timed steps, by the counters of rank 0's node; empty if they do not tell."""
    items: float = 0
    """What the pattern's unit counts, per step."""
    unit: str = ""
    messages: Annotated[float, Metric("", "plan")] = 0
    bytes: Annotated[float, Metric("B", "plan")] = 0
    marks: tuple[str, ...] = ()
    """Where the number came from: oversubscribed, shared memory only, unoptimised library."""

    @property
    def layout(self) -> Layout:
        """As it was asked for. An imported sample was asked for nothing, and has what it found."""
        asked = self.asked_nodes or (self.ppn and self.ranks // self.ppn)
        return Layout(self.ranks, asked or self.nodes)

    @property
    def key(self) -> CaseKey:
        return self.key_on(self.stack)

    @property
    def own_stack(self) -> str:
        """The name that `--stack` takes, whatever the stack is called among merged runs."""
        return self.renamed_from or self.stack


SAMPLE_METRICS = {
    name: note
    for name, field in Sample.model_fields.items()
    for note in field.metadata
    if isinstance(note, Metric)
}


class RankPlace(Record):
    """Where one rank found itself."""

    node: int
    """An index into the launch's hosts."""
    cpus: str
    """The hardware threads that it may run on, such as 0-3,8."""
    domains: str = ""
    """The NUMA domains of those, written alike."""


class LaunchInfo(Record):
    """Where a launch ran, and what was amiss with it: a line of launches.jsonl."""

    log: str
    stack: str
    hosts: tuple[str, ...] = ()
    placement: tuple[RankPlace, ...] = ()
    """Per rank."""
    libraries: tuple[str, ...] = ()
    """The files of the communication libraries that rank 0 had loaded."""
    warnings: tuple[str, ...] = ()
