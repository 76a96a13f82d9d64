"""What a command was asked for, and the study and cases that this comes to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pgasbench.base.errors import Refused
from pgasbench.base.words import plural
from pgasbench.stacks.config import Site
from pgasbench.stacks.discovery import discover, runtimes_of, simulator_names
from pgasbench.stacks.runtimes.simgrid import SIMGRID
from pgasbench.stacks.stack import NEEDS_REAL_STACK
from pgasbench.study.cases import Case, Planner, WrongRankCount, plan_cases, resolve_cases
from pgasbench.study.composition import Finder, compose, find_studies, run_settings
from pgasbench.study.counts import Counts
from pgasbench.study.placements import PARAMETER as PLACEMENT
from pgasbench.study.private_values import with_stand_ins
from pgasbench.study.study import Group, Study, SuiteGroup


@dataclass(frozen=True)
class Request:
    targets: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    """Those that were given, by their keys in a study."""
    find: Finder = find_studies

    def of(self, *targets: str, **defaults: object) -> "Request":
        """The same options for a command's own targets, where the user gave no others."""
        return replace(self, targets=targets, options={**defaults, **self.options})

    def having(self, **options: object) -> "Request":
        return replace(self, options={**self.options, **options})

    def planner(self, installed: Planner) -> Planner:
        """The one that knows the variants which the options or the targets add."""
        return installed.with_variants(self.own_folder(installed))

    def own_folder(self, installed: Planner) -> str | None:
        found = self.find(
            self.targets, self._keys, [pattern.name for pattern in installed.patterns]
        )
        return run_settings(*found).get("variants_from")

    def study(self, planner: Planner) -> Study:
        # The copy in the cache, so that no later edit reaches the run.
        own = {"variants_from": str(planner.overlay.files)} if planner.overlay else {}
        assignments = self.options.get("set", ())
        return compose(self.targets, self._keys | own, assignments, planner.patterns, self.find)

    @property
    def _keys(self) -> dict[str, Any]:
        return {key: value for key, value in self.options.items() if key != "set"}


class Plan(NamedTuple):
    planner: Planner
    study: Study
    cases: list[Case]


def make_plan(request: Request, planner: Planner, site: Site, *, simulates: bool = False) -> Plan:
    """Refuse all that needs no look at the hosts and no launch to be refused."""
    planner = request.planner(planner)
    study = request.study(planner)
    if study.platform and not simulates:
        raise Refused(NEEDS_REAL_STACK)
    study, notes = fit_suites(study.but(env=with_stand_ins(study.env, site.say)), planner)
    cases = for_its_stacks(study, plan_cases(study, planner), site)
    if not cases:
        raise Refused("These stacks have none of these variants; see `pgasbench list`.")
    for note in [*notes, *_doubtful_settings(request, cases, planner)]:
        site.say(note)
    for key, name in study.file_names.items():
        site.say(f"Tables show {name} as {key}.")
    return Plan(planner, study, cases)


def _doubtful_settings(request: Request, cases: Sequence[Case], planner: Planner) -> Iterator[str]:
    """Each --set that is valid, but probably does not do what was meant."""
    taken = {name for case in cases for name in case.parameters} | {PLACEMENT.name}
    patterns = map(planner.pattern, {case.pattern for case in cases})
    shapes = {p.name for pattern in patterns for p in pattern.parameters if p.kind == "shape"}
    for assignment in request.options.get("set", ()):
        name, _, values = (part.strip() for part in assignment.lower().partition("="))
        if name not in taken:
            yield f"--set {name} has no effect: none of these variants takes it."
        elif name in shapes and "," in values and "x" not in values:
            shape = values.replace(",", "x")
            yield f"{name}={values} sweeps grids of one axis. For one grid, write {name}={shape}."


def runtimes_for(cases: Iterable[Case]) -> list[str]:
    return sorted({runtime for case in cases for runtime in case.runtimes})


def for_its_stacks(study: Study, cases: Sequence[Case], site: Site) -> list[Case]:
    """The cases that a study's stacks have. Those must be all simulated or all real."""
    if not study.stacks:
        return list(cases)
    found = discover(site, study.stacks, simulators=True)
    runtimes, simulators = runtimes_of(study.stacks, found), simulator_names(found)
    for name in study.stacks:
        if study.platform and name not in simulators:
            raise Refused(
                f"{name} is measured and a platform is simulated, so they cannot share a run. "
                f"Use --stack {SIMGRID} alone, or leave out --platform."
            )
        if not study.platform and name in simulators:
            raise Refused(f"{name} simulates a machine. Name one, as in --platform hopper.")
    return [case for case in cases if runtimes.intersection(case.runtimes)]


def fit_suites(study: Study, planner: Planner) -> tuple[Study, list[str]]:
    """Leave out of a suite the rank counts that a pattern cannot take, with a note on each."""
    groups: list[Group] = []
    refusals: dict[tuple[str, int], WrongRankCount] = {}
    for group in study.cases:
        unfit = _unfit(group, planner) if isinstance(group, SuiteGroup) else {}
        refusals |= {(group.pattern, ranks): refusal for ranks, refusal in unfit.items()}
        fitting = [
            Counts((), (layout.nodes,), (layout.ppn,))
            if group.nodes or group.ppn
            else Counts((layout.ranks,))
            for layout in group.counts.layouts()
            if layout.ranks not in unfit
        ]
        for counts in fitting if unfit else [group.counts]:
            groups.append(Group.model_construct(**dict(group) | counts._asdict()))
    if not groups:
        raise next(iter(refusals.values()))
    notes = [
        f"Skipping {pattern} on {plural(ranks, 'rank')}: {refusal.reason}."
        for (pattern, ranks), refusal in refusals.items()
    ]
    return study.but(cases=tuple(groups)), notes


def _unfit(group: Group, planner: Planner) -> dict[int, WrongRankCount]:
    """The rank counts that every case of a group refuses."""
    answers = list(resolve_cases(Study(cases=(group,)), planner))
    refusals = [answer for answer in answers if isinstance(answer, WrongRankCount)]
    taken = {answer.ranks for answer in answers if isinstance(answer, Case)}
    return {refusal.ranks: refusal for refusal in refusals if refusal.ranks not in taken}
