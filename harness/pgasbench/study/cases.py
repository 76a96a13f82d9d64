"""From a study to its cases. The kernels' planner resolves each one, and launches nothing."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field

from pgasbench.base.errors import Refused, require_known
from pgasbench.base.paths import kernel_tree
from pgasbench.base.process import run_program
from pgasbench.results.records import Layout, ParameterInfo, PatternInfo, Record, Resolved, Value
from pgasbench.results.runtimes import RUNTIMES
from pgasbench.stacks.build import build_planner
from pgasbench.stacks.launch_line import cyclic_obstacle, spans_nodes
from pgasbench.stacks.own_variants import Overlay, lay_over
from pgasbench.stacks.stack import Stack
from pgasbench.study import environment, placements, sweeps
from pgasbench.study.counts import MOST_CASES
from pgasbench.study.study import Group, Study

DROPIN_SERVES = ("alltoallv",)
REFUSED_STATUS = 2


class MessageBytes(Record):
    min: int
    max: int


class StepDetail(Record):
    """Of one rank on average; common/catalog.hpp explains each."""

    touched_bytes: float
    waits: float
    flags_per_message: float
    messages_by_size: dict[int, float]


class Case(Resolved):
    """A variant with resolved parameters in one layout, on no stack in particular."""

    case: str
    """As a binary takes it."""
    problem: str
    local_shape: str
    message_bytes: MessageBytes
    memory_bytes: int
    shared_bytes: int
    transfer_bytes: int = 0
    messages: float
    bytes: float
    items: float
    unit: str
    runtimes: tuple[str, ...]
    imbalance: float
    """The busiest rank's work over the mean."""
    off_node_bytes: dict[str, float]
    """Of a step's bytes, those that leave their node under block and under cyclic placement."""
    step: StepDetail
    planner_binary: Path | None = Field(default=None, exclude=True)

    @property
    def placement(self) -> str:
        return str(self.parameters.get(placements.PARAMETER.name, placements.BLOCK))

    def with_variables(self, variables: Mapping[str, Value]) -> "Case":
        """They count as parameters, but like the placement they never reach a binary as such."""
        return self.but(parameters={**self.parameters, **variables})

    def obstacle_on(self, stack: Stack) -> str:
        """Why a stack cannot place this case's ranks; empty if it can."""
        dealt = self.nodes > 1 and self.placement == placements.CYCLIC
        return cyclic_obstacle(stack) if dealt else ""

    def runs_on(self, stack: Stack) -> bool:
        served = not stack.dropin or self.variant in DROPIN_SERVES
        reaches = self.nodes == 1 or (spans_nodes(stack) and not self.obstacle_on(stack))
        return stack.runtime in self.runtimes and served and reaches

    @property
    def leaving_bytes(self) -> float:
        """A random list of nodes changes how far these bytes travel, but not how many they are."""
        cyclic = self.placement == placements.CYCLIC
        return self.off_node_bytes[placements.CYCLIC if cyclic else placements.BLOCK]


class WrongRankCount(Refused):
    """A case that another number of ranks could serve."""

    def __init__(self, message: str, ranks: int, reason: str) -> None:
        super().__init__(message)
        self.ranks, self.reason = ranks, reason


@dataclass(frozen=True)
class Planner:
    """The kernels' own description of their patterns, and their judgement of a case."""

    binary: Path
    patterns: tuple[PatternInfo, ...]
    overlay: Overlay | None = None
    """The user's own variants, if it knows any."""

    @classmethod
    def load(cls, tree: Path | None = None) -> "Planner":
        tree = tree or kernel_tree()
        binary = build_planner(tree)
        patterns = json.loads(_ask(binary, ["--list"], ""))["patterns"]
        for pattern in patterns:
            pattern["parameters"].append(placements.PARAMETER)
            folder = pattern["variants_of"] or pattern["name"]
            for variant in pattern["variants"]:
                variant["runtimes"] = [
                    runtime.name
                    for runtime in RUNTIMES.values()
                    if (tree / runtime.variant_file(folder, variant["name"])).is_file()
                ]
        return cls(binary, tuple(map(PatternInfo.model_validate, patterns)))

    @property
    def tree(self) -> Path | None:
        """Its sources, if they are not the installed ones."""
        return self.overlay.tree if self.overlay else None

    def with_variants(self, folder: str | None) -> "Planner":
        """The planner of the installed kernels and of the user's variants in this folder."""
        installed = Planner.load() if self.overlay else self
        if folder is None:
            return installed
        overlay = lay_over(Path(folder), installed.patterns)
        return replace(Planner.load(overlay.tree), overlay=overlay)

    def resolve(self, requests: Sequence[tuple[Layout, str]]) -> list[Case | Refused]:
        """For each layout and case as a binary takes it, the case or its refusal."""
        runtimes = {(p.name, v.name): v.runtimes for p in self.patterns for v in p.variants}
        asked = "".join(f"{layout.ranks}/{layout.ppn} {text}\n" for layout, text in requests)
        lines = _ask(self.binary, [], asked).splitlines()
        answers: list[Case | Refused] = []
        for (layout, text), answer in zip(requests, map(json.loads, lines), strict=True):
            if "error" in answer:
                message = f"{text} with --ranks {layout.ranks}: {answer['error']}"
                answers.append(
                    WrongRankCount(message, layout.ranks, answer["error"])
                    if "wrong_rank_count" in answer
                    else Refused(message)
                )
            else:
                answer["runtimes"] = runtimes[answer["pattern"], answer["variant"]]
                answer |= {"nodes": layout.nodes, "planner_binary": self.binary}
                answers.append(Case.model_validate(answer))
        return answers

    def case(self, layout: Layout, text: str) -> Case:
        (answer,) = self.resolve([(layout, text)])
        if isinstance(answer, Refused):
            raise answer
        return answer

    def pattern(self, name: str) -> PatternInfo:
        patterns = {pattern.name: pattern for pattern in self.patterns}
        require_known("pattern", [name], patterns)
        return patterns[name]


def sizes_within(case: Case, rank_bytes: int) -> str:
    """The settings of the largest smaller case that needs no more; empty if there is none."""
    asked = f"{case.ranks}/{case.layout.ppn} {case.case}\n"
    answer = _ask(case.planner_binary or build_planner(), ["--fit", str(rank_bytes)], asked)
    return str(json.loads(answer)["sizes"])


def plan_cases(study: Study, planner: Planner) -> list[Case]:
    """Every case of a composed study, once each. One that cannot run refuses them all."""
    cases = {}
    for case in resolve_cases(study, planner):
        if isinstance(case, Refused):
            raise case
        cases[case.key_on("")] = case
    return list(cases.values())


def resolve_cases(study: Study, planner: Planner) -> Iterator[Case | Refused]:
    """Each case that a composed study lists, or why it cannot run."""
    axes, count = [], 0
    environments = math.prod(map(len, study.env.values()))
    for group in study.cases:
        for layouts, parts in _axes(group, planner.pattern(group.pattern)):
            axes.append((layouts, parts))
            count += environments * len(layouts) * math.prod(map(len, parts))
        if count > MOST_CASES:
            raise Refused(
                f"The study has at least {count:,} cases, above {MOST_CASES:,}. Shorten its sweeps."
            )
    requests = [
        (layout, *placements.take_from(":".join(choice), layout.ranks, layout.ppn))
        for layouts, parts in axes
        for layout in layouts
        for choice in itertools.product(*parts)
    ]
    answers = planner.resolve([(layout, text) for layout, text, _ in requests])
    for (_, _, placement), answer in zip(requests, answers, strict=True):
        if isinstance(answer, Refused):
            yield answer
            continue
        placed: dict[str, object] = {}
        if placement:
            placed["parameters"] = answer.parameters | {placements.PARAMETER.name: placement}
        if placement == placements.SLAB:
            placed["derived"] = (*answer.derived, "procs")
        yield from map(answer.but(**placed).with_variables, environment.combinations(study.env))


def _axes(group: Group, pattern: PatternInfo) -> Iterator[tuple[list[Layout], list[list[str]]]]:
    """Per variant, the layouts and the choices for each part of a case's text."""
    layouts = group.counts.layouts()
    for variant in pattern.variants:
        if variant.name in group.variants:
            taken = (*pattern.parameters, *variant.parameters)
            settings = [
                _settings(parameter, group.set[parameter.name])
                for parameter in taken
                if parameter.name in group.set
            ]
            yield layouts, [[f"{pattern.name}/{variant.name}"], *settings]


def _settings(parameter: ParameterInfo, sweep: Sequence[str]) -> list[str]:
    try:
        return [f"{parameter.name}={value}" for value in sweeps.expand(sweep, parameter.kind)]
    except ValueError as error:
        raise Refused(f"{parameter.name}={','.join(sweep)}: {error}.") from error


def _ask(binary: Path, arguments: Sequence[str], question: str) -> str:
    done = run_program([binary, *arguments], given=question)
    if done.returncode == REFUSED_STATUS:
        raise Refused(done.stderr.strip())
    if done.returncode != 0:
        raise Refused(f"The planner ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout
