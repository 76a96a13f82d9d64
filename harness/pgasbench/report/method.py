"""A paragraph on method and set-up, for pasting into a paper."""

from collections.abc import Iterable, Iterator, Sequence

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.statistics import EQUAL_WITHIN, MIN_LAUNCHES
from pgasbench.results.records import RUNTIME_NAMES, StackInfo
from pgasbench.results.store import Run


def paragraph(runs: Sequence[Run], outcomes: Sequence[Outcome]) -> str:
    """Empty if nothing was timed."""
    timed = [each for each in outcomes if each.times]
    return " ".join([*_set_up(runs, timed), *_method(timed)]) if timed else ""


def _set_up(runs: Sequence[Run], timed: Sequence[Outcome]) -> Iterator[str]:
    patterns = _listed(each.case.pattern for each in timed)
    ranks = _span([each.layout.ranks for each in timed], "rank")
    nodes = _span([each.layout.nodes for each in timed], "node")
    versions = _listed(run.info.version for run in runs)
    yield f"We ran {patterns} from pgasbench {versions}, with {ranks} on {nodes}."
    hosts = (run.info.machine for run in runs if run.info.machine.cpu)
    if machines := _listed(
        f"{m.cpu} ({wording.plural(m.cores, 'core')}, {m.system})" for m in hosts
    ):
        yield f"The launches were started from {machines}."
    used = {each.case.stack for each in timed}
    stacks = (stack for run in runs for stack in run.info.stacks if stack.name in used)
    if described := "; ".join(dict.fromkeys(map(_stack, stacks))):
        yield f"The runtimes were: {described}."
    if marks := wording.marks_by_stack(timed):
        yield f"The times are marked: {marks}."


def _method(timed: Sequence[Outcome]) -> Iterator[str]:
    yield "Each case's result was checked against a closed form before and after it was timed."
    if launches := [len(each.times) for each in timed if not each.simulated]:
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
    if any(each.simulated for each in timed):
        yield wording.NO_NOISE


def _stack(stack: StackInfo) -> str:
    library = f"{stack.implementation} {stack.version}".strip() or stack.name
    compiler = stack.compiler and " ".join(["built with", stack.compiler, *stack.flags])
    details = filter(None, [RUNTIME_NAMES.get(stack.runtime), stack.transport, compiler])
    return f"{stack.name}, which is {library} ({', '.join(details)})"


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return wording.some(distinct, len(distinct))


def _span(counts: Sequence[int], noun: str) -> str:
    return wording.span((min(counts), max(counts)), noun)
