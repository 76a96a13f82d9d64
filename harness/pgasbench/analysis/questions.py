"""Head-to-head comparisons: those that a pattern's paper is about, and variants across stacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from itertools import combinations

import tomli
from more_itertools import map_reduce, unique_everseen

from pgasbench.analysis.baseline import TWO_SIDED
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest, Standing, lead
from pgasbench.analysis.recommendation import best_of_each, for_each_runtime, recommend
from pgasbench.analysis.statistics import Estimate, Verdict
from pgasbench.base.typed import Table


class Declared(Table):
    topic: str
    a: str
    b: str = ""
    along: str = ""


class Declarations(Table):
    """A pattern's table in questions.toml."""

    questions: tuple[Declared, ...] = ()
    primitives: dict[str, dict[str, str]] = {}


@dataclass(frozen=True)
class Question:
    """Is `a` faster than `b`?"""

    topic: str
    a: Outcome
    b: Outcome
    featured: bool = True
    """Whether a report opens with it."""

    @cached_property
    def speedup(self) -> Estimate:
        """The time of `b` over that of `a`."""
        return lead(self.a, self.b)

    @property
    def verdict(self) -> Verdict:
        return self.speedup.verdict()


@cache
def declarations(pattern: str) -> Declarations:
    text = (files(__package__) / "questions.toml").read_text(encoding="utf-8")
    return Declarations.model_validate(tomli.loads(text).get(pattern, {}))


def ask(contest: Contest) -> list[Question]:
    """Return the questions whose two sides were both timed, right and ranked."""
    cases = [each.outcome for each in contest.ranking]
    if not cases:
        return []
    declared = declarations(contest.example.case.pattern).questions
    own = {each.case.variant: each.variant.like for each in cases if each.variant.like}
    asked = [
        *(Declared(topic=f"{name} against {like}", a=name, b=like) for name, like in own.items()),
        *declared,
    ]
    found = [
        *(question for each in asked for question in _on_each_stack(each, cases)),
        *_across_stacks(contest, [each.a.partition(":")[0] for each in asked]),
        *_against_baseline(contest),
    ]
    return list(unique_everseen(found, lambda each: (id(each.a), id(each.b))))


def _on_each_stack(declared: Declared, fastest_first: Sequence[Outcome]) -> Iterator[Question]:
    """Each side is at its best tuning. Two tunings of one variant differ in nothing else."""
    for a in _best_of_each_stack([each for each in fastest_first if _is(each, declared.a)]):
        if declared.b:
            rivals = [
                b for b in fastest_first if b.case.stack == a.case.stack and _is(b, declared.b)
            ]
        else:  # an MPI has its own two-sided, and the other runtimes meet the fastest
            rivals = list(filter(TWO_SIDED.admits, fastest_first))
            rivals.sort(key=lambda b: b.case.stack != a.case.stack)
        for b in rivals:
            differences = len(a.tuning.items() - b.tuning.items())
            if b.case.variant != a.case.variant or differences == declared.b.count(":"):
                yield Question(declared.topic, a, b)
                break


def _against_baseline(contest: Contest) -> Iterator[Question]:
    """What is recommended, and against a baseline that the user chose, everything."""
    chosen = contest.baseline != TWO_SIDED
    for each in best_of_each(contest) if chosen else for_each_runtime(contest).values():
        yield from _beside_baseline(each)
    yield from _beside_baseline(recommend(contest))


def _beside_baseline(standing: Standing) -> Iterator[Question]:
    if standing.baseline and not standing.is_baseline:
        yield Question("against the baseline", standing.outcome, standing.baseline, featured=False)


def _across_stacks(contest: Contest, preferred: Sequence[str]) -> Iterator[Question]:
    """Every pair of stacks. The opening has one variant, against the baseline's stack.

    The variant's own parameters are the same on all, and each stack has its best variables.
    """
    home = next((each.outcome.case.stack for each in contest.ranking if each.is_baseline), "")
    by_variant = map_reduce((each.outcome for each in contest.ranking), lambda o: o.case.variant)
    featured = ""
    for variant in dict.fromkeys([*filter(by_variant.__contains__, preferred), *by_variant]):
        group = by_variant[variant]
        own = group[0].tuning.items() - group[0].case.variables.items()
        cases = _best_of_each_stack([each for each in group if own <= each.tuning.items()])
        cases.sort(key=lambda each: each.case.stack != home)
        for b, a in combinations(cases, 2):
            featured = featured or variant
            yield Question(f"{variant} across stacks", a, b, variant == featured and b is cases[0])


def _best_of_each_stack(fastest_first: Sequence[Outcome]) -> list[Outcome]:
    best = unique_everseen(fastest_first, lambda each: each.case.stack)
    return sorted(best, key=lambda each: (each.case.runtime, each.case.stack))


def _is(outcome: Outcome, side: str) -> bool:
    variant, *settings = side.split(":")
    has = {f"{name}={value}" for name, value in outcome.tuning.items()}
    return outcome.case.variant == variant and has.issuperset(settings)
