"""From a study to its cases. The kernels' planner resolves each one, and launches nothing."""

import itertools
import json
import math
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pgasbench.base.errors import Refused
from pgasbench.base.paths import kernel_tree
from pgasbench.results.records import ParameterInfo, PatternInfo, Record, Value
from pgasbench.stacks.build import RUNTIMES, build_planner
from pgasbench.stacks.own_variants import Overlay, lay_over
from pgasbench.study import placements, sweeps
from pgasbench.study.counts import MOST_CASES, Size
from pgasbench.study.study import Group, Study


class MessageBytes(Record):
    min: int
    max: int


class Case(Record):
    """A variant with resolved parameters at one rank and node count, on no stack in particular."""

    case: str
    """As a binary takes it."""
    pattern: str
    variant: str
    ranks: int
    nodes: int = 1
    ppn: int | None = None
    parameters: dict[str, Value]
    derived: tuple[str, ...]
    problem: str
    local_shape: str
    message_bytes: MessageBytes
    memory_bytes: int
    shared_bytes: int
    messages: float
    bytes: float
    items: float
    unit: str
    runtimes: tuple[str, ...]
    imbalance: float
    """The busiest rank's work over the mean."""
    off_node_bytes: dict[str, float]
    """Of a step's bytes, those that leave their node under block and under cyclic placement."""

    @property
    def placement(self) -> str:
        return str(self.parameters.get(placements.PARAMETER.name, placements.BLOCK))

    @property
    def leaving_bytes(self) -> float:
        """A random list of nodes changes how far these bytes travel, but not how many they are."""
        cyclic = self.placement == placements.CYCLIC
        return self.off_node_bytes[placements.CYCLIC if cyclic else placements.BLOCK]

    @property
    def ranks_per_node(self) -> int:
        return self.ranks // self.nodes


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
            for variant in pattern["variants"]:
                file = Path(pattern["name"], f"{variant['name']}.cpp")
                variant["runtimes"] = [name for name in RUNTIMES if (tree / name / file).is_file()]
        return cls(binary, tuple(map(PatternInfo.model_validate, patterns)))

    def with_variants(self, folder: str | None) -> "Planner":
        """The planner of the installed kernels and of a study's `variants_from`."""
        if self.overlay and folder == str(self.overlay.files):
            return self
        installed = Planner.load() if self.overlay else self
        if folder is None:
            return installed
        overlay = lay_over(Path(folder), installed.patterns)
        return replace(Planner.load(overlay.tree), overlay=overlay)

    def resolve(self, requests: Sequence[tuple[int | str, str]]) -> list[Case | Refused]:
        """For each RANKS or RANKS/PPN and case as a binary takes it, the case or its refusal."""
        runtimes = {(p.name, v.name): v.runtimes for p in self.patterns for v in p.variants}
        lines = _ask(self.binary, [], "".join(f"{ranks} {text}\n" for ranks, text in requests))
        answers: list[Case | Refused] = []
        for (ranks, text), line in zip(requests, lines.splitlines(), strict=True):
            answer = json.loads(line)
            if "error" in answer:
                count = str(ranks).partition("/")[0]
                message = f"{text} with --ranks {count}: {answer['error']}"
                answers.append(
                    WrongRankCount(message, int(count), answer["error"])
                    if "wrong_rank_count" in answer
                    else Refused(message)
                )
            else:
                answer["runtimes"] = runtimes[answer["pattern"], answer["variant"]]
                answers.append(Case.model_validate(answer))
        return answers


def plan_cases(study: Study, planner: Planner) -> list[Case]:
    """Every case of a composed study, once each. One that cannot run refuses them all."""
    cases = {}
    for case in resolve_cases(study, planner):
        if isinstance(case, Refused):
            raise case
        placement = case.parameters.get(placements.PARAMETER.name)
        cases[case.ranks, case.nodes, case.case, placement] = case
    return list(cases.values())


def resolve_cases(study: Study, planner: Planner) -> Iterator[Case | Refused]:
    """Each case that a composed study lists, or why it cannot run."""
    patterns = {pattern.name: pattern for pattern in planner.patterns}
    axes, count = [], 0
    for group in study.cases:
        for sizes, parts in _axes(group, patterns[group.pattern]):
            axes.append((sizes, parts))
            count += len(sizes) * math.prod(map(len, parts))
        if count > MOST_CASES:
            raise Refused(
                f"The study has at least {count:,} cases, above {MOST_CASES:,}. Shorten its sweeps."
            )
    requests = [
        (size, *placements.take_from(":".join(choice), size.ranks, size.ranks // size.nodes))
        for sizes, parts in axes
        for size in sizes
        for choice in itertools.product(*parts)
    ]
    answers = planner.resolve(
        [(f"{s.ranks}/{s.ranks // s.nodes}", text) for s, text, _ in requests]
    )
    for (size, _, placement), answer in zip(requests, answers, strict=True):
        if isinstance(answer, Refused):
            yield answer
            continue
        placed = size._asdict()
        if placement:
            placed["parameters"] = answer.parameters | {placements.PARAMETER.name: placement}
            placed["derived"] = (*answer.derived, *["procs"] * (placement == placements.SLAB))
        yield answer.model_copy(update=placed)


def _axes(group: Group, pattern: PatternInfo) -> Iterator[tuple[list[Size], list[list[str]]]]:
    """Per variant, the launch sizes and the choices for each part of a case's text."""
    sizes = group.counts.sizes()
    for variant in pattern.variants:
        if variant.name in group.variants:
            taken = (*pattern.parameters, *variant.parameters)
            settings = [
                _settings(each, group.set[each.name]) for each in taken if each.name in group.set
            ]
            yield sizes, [[f"{pattern.name}/{variant.name}"], *settings]


def _settings(parameter: ParameterInfo, sweep: Sequence[str]) -> list[str]:
    try:
        return [f"{parameter.name}={value}" for value in sweeps.expand(sweep, parameter.kind)]
    except ValueError as error:
        raise Refused(f"{parameter.name}={','.join(sweep)}: {error}.") from error


def _ask(binary: Path, arguments: Sequence[str], question: str) -> str:
    done = subprocess.run(
        [binary, *arguments], input=question, capture_output=True, text=True, errors="replace"
    )
    if done.returncode != 0:
        raise Refused(f"The planner ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout
