"""Which cases a run with `--precision` launches again, and when it looks."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from pgasbench.analysis.outcomes import Outcome, gather
from pgasbench.analysis.ranking import compare
from pgasbench.analysis.statistics import is_settled
from pgasbench.base.errors import Refused
from pgasbench.launch.launch import Launch
from pgasbench.results.records import Sample
from pgasbench.results.store import Run
from pgasbench.study.cases import Case
from pgasbench.study.study import Study

DEFAULT_BUDGET = 600.0


def budget_of(study: Study) -> float:
    """The seconds that a study may spend on launches."""
    if study.budget and not study.precision:
        raise Refused("A budget limits the launches that a precision adds. Add --precision 5%.")
    return study.budget or DEFAULT_BUDGET


def case_key(stack: str, case: Case | Sample) -> Hashable:
    """What a planned case and its samples have in common."""
    nodes = case.nodes if isinstance(case, Case) else case.asked_nodes
    return stack, case.pattern, case.variant, frozenset(case.parameters.items()), case.ranks, nodes


def unsettled(run: Run, precision: float) -> list[Outcome]:
    """The cases whose time is not yet known well enough. A failed case has none to refine."""
    # An imported sample was asked for no nodes, and is no part of the study.
    timed = (each for each in gather([run]) if each.times and each.case.asked_nodes)
    return [each for each in timed if not is_settled(each.times.values(), precision)]


def next_launches(
    one_round: Sequence[Launch], run: Run, rounds: int, precision: float
) -> list[Launch]:
    """A round of the cases that the first `rounds` rounds left unsettled, with their baselines.

    Later samples are not looked at, so a resumed run decides as the stopped one did.
    """
    run = replace(run, samples=tuple(each for each in run.samples if each.round < rounds))
    wanted = {_key(outcome) for outcome in unsettled(run, precision)}
    for contest in compare(gather([run])):
        rivals = [standing.outcome for standing in contest.timed]
        if contest.fastest and any(_key(outcome) in wanted for outcome in rivals):
            # That of every MPI, since further launches may change which is the fastest.
            wanted.update(_key(outcome) for outcome in rivals if outcome.variant.baseline)
    launches = (
        replace(each, cases=[c for c in each.cases if case_key(each.stack.name, c) in wanted])
        for each in one_round
    )
    return [launch for launch in launches if launch.cases]


def _key(outcome: Outcome) -> Hashable:
    return case_key(outcome.case.stack, outcome.case)
