"""From a study to its cases. The kernels' planner resolves each one, and launches nothing."""

import itertools
import json
import math
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgasbench import sweeps
from pgasbench.build import RUNTIMES, build_planner
from pgasbench.errors import Refused
from pgasbench.paths import kernel_tree
from pgasbench.records import ParameterInfo, PatternInfo, Record, Value
from pgasbench.study import Group, Study

MOST_CASES = 100_000
RUNTIME_BYTES = 32 * 2**20
"""The least that a rank takes for its runtime, whatever the case."""


class MessageBytes(Record):
    min: int
    max: int


class Case(Record):
    """A variant with resolved parameters at one rank count, on no stack in particular."""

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


@dataclass(frozen=True)
class Planner:
    """The kernels' own description of their patterns, and their judgement of a case."""

    binary: Path
    patterns: tuple[PatternInfo, ...]

    @classmethod
    def load(cls, tree: Path | None = None) -> "Planner":
        tree = tree or kernel_tree()
        binary = build_planner(tree)
        patterns = json.loads(_ask(binary, ["--list"], ""))["patterns"]
        for pattern in patterns:
            for variant in pattern["variants"]:
                file = Path(pattern["name"], f"{variant['name']}.cpp")
                variant["runtimes"] = [name for name in RUNTIMES if (tree / name / file).is_file()]
        return cls(binary, tuple(map(PatternInfo.model_validate, patterns)))

    def resolve(self, requests: Sequence[tuple[int, str]]) -> list[Case | Refused]:
        """For each rank count and case as a binary takes it, the case or why it cannot run."""
        runtimes = {(p.name, v.name): v.runtimes for p in self.patterns for v in p.variants}
        lines = _ask(self.binary, [], "".join(f"{ranks} {text}\n" for ranks, text in requests))
        answers: list[Case | Refused] = []
        for (ranks, text), line in zip(requests, lines.splitlines(), strict=True):
            answer = json.loads(line)
            if "error" in answer:
                answers.append(Refused(f"{text} with --ranks {ranks}: {answer['error']}"))
            else:
                answer["runtimes"] = runtimes[answer["pattern"], answer["variant"]]
                answers.append(Case.model_validate(answer))
        return answers


def plan_cases(study: Study, planner: Planner) -> list[Case]:
    """Every case of a composed study, once each. One that cannot run refuses them all."""
    patterns = {pattern.name: pattern for pattern in planner.patterns}
    axes = [each for group in study.cases for each in _axes(group, patterns[group.pattern])]
    count = sum(len(ranks) * math.prod(map(len, parts)) for ranks, parts in axes)
    if count > MOST_CASES:
        raise Refused(f"The study has {count:,} cases, above {MOST_CASES:,}. Shorten its sweeps.")
    requests = [
        (rank_count, ":".join(choice))
        for ranks, parts in axes
        for rank_count in ranks
        for choice in itertools.product(*parts)
    ]
    cases = {}
    for answer in planner.resolve(requests):
        if isinstance(answer, Refused):
            raise answer
        cases[answer.ranks, answer.case] = answer
    return list(cases.values())


def require_room(cases: Sequence[Case], ppn: int | None, memory_bytes: int) -> None:
    """Refuse cases that one host with this much memory cannot run."""
    for case in cases:
        if ppn is not None and ppn < case.ranks:
            raise Refused(
                f"{case.ranks} ranks at {ppn} per node need several nodes, and `run` launches on "
                f"this host alone. Leave out --ppn, or ask for --ranks {ppn}."
            )
        needed = case.ranks * (case.memory_bytes + RUNTIME_BYTES)
        if needed > memory_bytes:
            raise Refused(
                f"{case.case} with --ranks {case.ranks} needs {needed / 1e9:,.1f} GB of memory, "
                f"and this machine has {memory_bytes / 1e9:,.1f} GB. "
                "Choose smaller sizes or fewer ranks; `pgasbench plan` shows what each takes."
            )


def _axes(group: Group, pattern: PatternInfo) -> Iterator[tuple[Sequence[int], list[list[str]]]]:
    """Per variant, the rank counts and the choices for each part of a case's text."""
    for variant in pattern.variants:
        if variant.name in group.variants:
            taken = (*pattern.parameters, *variant.parameters)
            settings = [
                _settings(each, group.set[each.name]) for each in taken if each.name in group.set
            ]
            yield group.ranks, [[f"{pattern.name}/{variant.name}"], *settings]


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
