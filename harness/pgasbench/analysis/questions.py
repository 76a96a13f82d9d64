"""Head-to-head comparisons: those that a pattern's paper is about, and variants across stacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, cached_property
from importlib.resources import files
from itertools import combinations

import tomli
from more_itertools import map_reduce, unique_everseen

from pgasbench.analysis.baseline import TWO_SIDED
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest, Standing, lead
from pgasbench.analysis.recommendation import for_each_runtime
from pgasbench.analysis.statistics import MIN_LAUNCHES, Estimate, Verdict, launches_to_decide
from pgasbench.base.toml_input import Table


class Declared(Table):
    """A question in questions.toml. A side is VARIANT[:NAME=VALUE]."""

    topic: str
    a: str
    b: str = ""
    along: str = ""


class Declarations(Table):
    """A pattern's table in questions.toml."""

    questions: tuple[Declared, ...] = ()
    primitives: dict[str, dict[str, str]] = {}


class Topic(Enum):
    """Why a question is asked."""

    DECLARED = auto()
    OWN_VARIANT = auto()
    """A user's variant, against the one that it stands in for."""
    ACROSS_STACKS = auto()
    AGAINST_BASELINE = auto()


@dataclass(frozen=True)
class Question:
    """Is `a` faster than `b`?"""

    topic: Topic
    a: Outcome
    b: Outcome
    featured: bool = True
    """Whether a report opens with it."""
    declared: Declared | None = None

    @cached_property
    def speedup(self) -> Estimate:
        """The time of `b` over that of `a`."""
        return lead(self.a, self.b)

    @property
    def verdict(self) -> Verdict:
        return self.speedup.verdict()


@dataclass(frozen=True)
class MoreLaunches:
    """A run of both sides with this many launches would probably decide a question."""

    launches: int


@dataclass(frozen=True)
class CompareRuns:
    """The sides are one stack in two set-ups, which no single run can launch."""


FollowUp = MoreLaunches | CompareRuns


@cache
def declarations(pattern: str) -> Declarations:
    text = (files(__package__) / "questions.toml").read_text(encoding="utf-8")
    return Declarations.model_validate(tomli.loads(text).get(pattern, {}))


def ask(contest: Contest) -> list[Question]:
    """Return the questions whose two sides were both timed, right and ranked."""
    cases = [standing.outcome for standing in contest.ranking]
    if not cases:
        return []
    all_declared = declarations(contest.example.case.pattern).questions
    own = {case.case.variant: case.variant.like for case in cases if case.variant.like}
    found = [
        Question(Topic.OWN_VARIANT, a, b)
        for name, like in own.items()
        for a, b in _on_each_stack(name, like, cases)
    ]
    found += (
        Question(Topic.DECLARED, a, b, declared=declared)
        for declared in all_declared
        for a, b in _on_each_stack(declared.a, declared.b, cases)
    )
    preferred = [*own, *(declared.a.partition(":")[0] for declared in all_declared)]
    found += _across_stacks(contest, preferred)
    found += _against_baseline(contest)
    return list(unique_everseen(found, lambda question: (id(question.a), id(question.b))))


def follow_up(question: Question) -> FollowUp | None:
    """Return what would decide an undecided question, and None for any other."""
    if question.verdict != "undecided":
        return None
    a, b = question.a.case, question.b.case
    shared_rounds = len(question.a.times.keys() & question.b.times.keys())
    if not shared_rounds and a.variant == b.variant and a.own_stack == b.own_stack:
        return CompareRuns()
    return MoreLaunches(launches_to_decide(question.speedup, shared_rounds or MIN_LAUNCHES))


def is_declared(one: Outcome, other: Outcome) -> bool:
    """Whether questions.toml sets these two against each other, in either order."""
    return any(
        _is(a, declared.a) and _is(b, declared.b)
        for declared in declarations(one.case.pattern).questions
        for a, b in ((one, other), (other, one))
    )


def _on_each_stack(
    side_a: str, side_b: str, fastest_first: Sequence[Outcome]
) -> Iterator[tuple[Outcome, Outcome]]:
    """Each side is at its best tuning. Two tunings of one variant differ in nothing else."""
    _, *settings = side_b.split(":")
    for a in _best_of_each_stack([case for case in fastest_first if _is(case, side_a)]):
        if side_b:
            rivals = [b for b in fastest_first if b.case.stack == a.case.stack and _is(b, side_b)]
        else:  # an MPI has its own two-sided, and the other runtimes meet the fastest
            rivals = list(filter(TWO_SIDED.admits, fastest_first))
            rivals.sort(key=lambda b: b.case.stack != a.case.stack)
        for b in rivals:
            differences = len(a.tuning.items() - b.tuning.items())
            if b.case.variant != a.case.variant or differences == len(settings):
                yield a, b
                break


def _against_baseline(contest: Contest) -> Iterator[Question]:
    """Ask about what is recommended. If the user chose the baseline, ask about everything."""
    standings: list[Standing]
    if contest.baseline == TWO_SIDED:
        standings = list(for_each_runtime(contest).values())
    else:
        standings = contest.contenders
    for standing in (*standings, contest.recommended):
        if standing and standing.baseline and not standing.is_baseline:
            a, b = standing.outcome, standing.baseline
            yield Question(Topic.AGAINST_BASELINE, a, b, featured=False)


def _across_stacks(contest: Contest, preferred: Sequence[str]) -> Iterator[Question]:
    """Every pair of stacks. The opening has one variant, against the baseline's stack.

    The variant's own parameters are the same on all, and each stack has its best variables.
    """
    home = next((s.outcome.case.stack for s in contest.ranking if s.is_baseline), "")
    by_variant = map_reduce((s.outcome for s in contest.ranking), lambda o: o.case.variant)
    featured = ""
    for variant in dict.fromkeys([*filter(by_variant.__contains__, preferred), *by_variant]):
        group = by_variant[variant]
        own = group[0].tuning.items() - group[0].case.variables.items()
        cases = _best_of_each_stack([case for case in group if own <= case.tuning.items()])
        cases.sort(key=lambda outcome: outcome.case.stack != home)
        for b, a in combinations(cases, 2):
            featured = featured or variant
            yield Question(Topic.ACROSS_STACKS, a, b, variant == featured and b is cases[0])


def _best_of_each_stack(fastest_first: Sequence[Outcome]) -> list[Outcome]:
    best = unique_everseen(fastest_first, lambda outcome: outcome.case.stack)
    return sorted(best, key=lambda outcome: (outcome.case.runtime, outcome.case.stack))


def _is(outcome: Outcome, side: str) -> bool:
    variant, *settings = side.split(":")
    has = {f"{name}={value}" for name, value in outcome.tuning.items()}
    return outcome.case.variant == variant and has.issuperset(settings)
