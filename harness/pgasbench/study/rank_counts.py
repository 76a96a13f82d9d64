"""Leave out of a suite the rank counts that one of its patterns cannot take."""

from pgasbench.study.cases import Case, Planner, WrongRankCount, resolve_cases
from pgasbench.study.study import Group, Study, SuiteGroup


def fit_suites(study: Study, planner: Planner) -> tuple[Study, list[str]]:
    """The study that can run, and a note on each omission."""
    groups: list[Group] = []
    refusals: dict[tuple[str, int], WrongRankCount] = {}
    for group in study.cases:
        unfit = _unfit(group, planner) if isinstance(group, SuiteGroup) else {}
        refusals |= {(group.pattern, ranks): refusal for ranks, refusal in unfit.items()}
        fitting = [size.counts for size in group.counts.sizes() if size.ranks not in unfit]
        for counts in fitting if unfit else [group.counts]:
            groups.append(Group.model_construct(**dict(group) | counts._asdict()))
    if not groups:
        raise next(iter(refusals.values()))
    notes = [
        f"Skipping {pattern} on {ranks} rank{'s' * (ranks > 1)}: {refusal.reason}."
        for (pattern, ranks), refusal in refusals.items()
    ]
    return study.model_copy(update={"cases": tuple(groups)}), notes


def _unfit(group: Group, planner: Planner) -> dict[int, WrongRankCount]:
    """The rank counts that every case of a group refuses."""
    answers = list(resolve_cases(Study(cases=(group,)), planner))
    refusals = [each for each in answers if isinstance(each, WrongRankCount)]
    taken = {each.ranks for each in answers if isinstance(each, Case)}
    return {each.ranks: each for each in refusals if each.ranks not in taken}
