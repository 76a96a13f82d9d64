"""A paragraph on method and set-up, for pasting into a paper."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import EQUAL_WITHIN, MIN_LAUNCHES
from pgasbench.base.words import plural
from pgasbench.results.records import StackInfo
from pgasbench.results.runtimes import runtime_title
from pgasbench.results.store import Run, read_launches

MOST_VALUES = 8


def paragraph(runs: Sequence[Run], outcomes: Sequence[Outcome]) -> str:
    """Empty if nothing was timed."""
    timed = [outcome for outcome in outcomes if outcome.times]
    return " ".join([*_set_up(runs, timed), *_method(timed)]) if timed else ""


def _set_up(runs: Sequence[Run], timed: Sequence[Outcome]) -> Iterator[str]:
    patterns = _listed(outcome.case.pattern for outcome in timed)
    ranks = _span([outcome.layout.ranks for outcome in timed], "rank")
    nodes = _span([outcome.layout.nodes for outcome in timed], "node")
    versions = _listed(run.info.version for run in runs)
    real = [outcome for outcome in timed if not outcome.simulated]
    if not real:
        verb = "simulated"
    elif len(real) < len(timed):
        verb = "ran or simulated"
    else:
        verb = "ran"
    yield f"We {verb} {patterns} from pgasbench {versions}, with {ranks} on {nodes}."
    for pattern, cases in map_reduce(timed, lambda outcome: outcome.case.pattern).items():
        variants = _listed(outcome.case.variant for outcome in cases)
        yield f"The variants of {pattern} were {variants}, with {_parameters(cases)}."
    for key, name in {k: n for run in runs for k, n in run.info.file_names.items()}.items():
        yield f"The file {key} was {name}."
    places = [p for run in runs for launch in read_launches(run.folder) for p in launch.placement]
    if real and places:
        pinned = all(place.cpus.isdigit() for place in places)
        yield "Each rank was pinned to a CPU." if pinned else "Not all ranks were pinned."
    hosts = (run.info.machine for run in runs if run.info.machine.cpu and real)
    if machines := _listed(f"{m.cpu} ({plural(m.cores, 'core')}, {m.system})" for m in hosts):
        yield f"The launches were started from {machines}."
    used = {outcome.case.stack for outcome in timed}
    stacks = (stack for run in runs for stack in run.info.stacks if stack.name in used)
    if described := "; ".join(dict.fromkeys(map(_stack, stacks))):
        yield f"The runtimes were: {described}."
    for mark, marked in wording.stacks_by_mark(real).items():
        yield f'The times of {marked} carry the caveat "{mark}".'


def _parameters(cases: Sequence[Outcome]) -> str:
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for case in cases:
        for name, value in case.chosen.items():
            values[name][wording.value_of(case, name, value)] = None
    settings = (
        f"{name} {wording.some(list(texts), MOST_VALUES)}" for name, texts in values.items()
    )
    return "; ".join(settings) or "no parameters"


def _method(timed: Sequence[Outcome]) -> Iterator[str]:
    yield "Each case's result was checked against a closed form before and after it was timed."
    if launches := [len(outcome.times) for outcome in timed if not outcome.simulated]:
        yield (
            f"A time is the median of {_span(launches, 'launch')}, each of which gives the median "
            "of its batches of steps. The runtimes took turns in shuffled rounds."
        )
        if max(launches) >= MIN_LAUNCHES:
            yield (
                "Intervals are distribution-free 95% intervals of the median over launches. "
                "A ratio is the median over the rounds' paired ratios, and two cases count as "
                f"equal if its whole interval lies within {EQUAL_WITHIN:.0%} of 1."
            )
    if any(outcome.simulated for outcome in timed):
        yield wording.NO_NOISE


def _stack(stack: StackInfo) -> str:
    library = f"{stack.implementation} {stack.version}".strip() or stack.name
    compiler = " ".join(["built with", stack.compiler, *stack.flags]) if stack.compiler else ""
    details = filter(None, [runtime_title(stack.runtime), stack.transport, compiler])
    return f"{stack.name}, which is {library} ({', '.join(details)})"


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return wording.some(distinct, len(distinct))


def _span(counts: Sequence[int], noun: str) -> str:
    return wording.span((min(counts), max(counts)), noun)
