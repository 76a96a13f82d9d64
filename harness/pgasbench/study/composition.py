"""Compose one study from patterns, suites, files and earlier runs, and the options."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from more_itertools import unique_everseen

from pgasbench.base.errors import Refused, require_known, unknown
from pgasbench.base.toml_input import validated
from pgasbench.results.platform import DEFAULT_PLATFORM, find_platform
from pgasbench.results.records import ParameterInfo, PatternInfo
from pgasbench.results.store import read_run
from pgasbench.schedulers import available
from pgasbench.stacks.runtimes.simgrid import SIMGRID
from pgasbench.study import inputs, sweeps
from pgasbench.study.counts import MOST_CASES
from pgasbench.study.study import Group, Study, SuiteGroup, read_study, suites

DEFAULT_SUITE = "quick"
GROUP_KEYS = {"variants", "ranks", "nodes", "ppn"}
PACE_KEYS = {"launches", "seconds"}

Options = Mapping[str, object]
Finder = Callable[[Sequence[str], Options, Collection[str]], tuple[list[Study], Study]]
"""From targets, options and the patterns' names: the studies, and what is to override them."""


def find_studies(
    targets: Sequence[str],
    options: Options,
    patterns: Collection[str],
    others: Collection[str] = (),
) -> tuple[list[Study], Study]:
    """`others` are further names that a misspelt target may have meant."""
    given = validated(Study, {key: options[key] for key in options if key != "set"}, "")
    return [_find(target, patterns, others) for target in targets or [DEFAULT_SUITE]], given


def compose(
    targets: Sequence[str],
    options: Options,
    assignments: Sequence[str],
    patterns: Sequence[PatternInfo],
    find: Finder = find_studies,
) -> Study:
    """One study from the command line: its targets joined, then overridden by its options."""
    known = {pattern.name: pattern for pattern in patterns}
    studies, given = find(targets, {**options, "set": assignments}, known)
    groups = [group for study in studies for group in _complete_groups(study, known)]
    if given.variants:
        groups = _choose_variants(groups, given.variants)
    groups = _assign(groups, _parse_assignments(assignments), known)
    file_names = {key: name for study in studies for key, name in study.file_names.items()}
    take_in = partial(inputs.take_in, names=file_names)
    groups = [_with_files(group, known, take_in) for group in groups]
    settings = _with_simulation(run_settings(_without_suite_pace(studies, given), given))
    if settings.get("budget") and not settings.get("precision"):
        raise Refused("--budget is the time limit for --precision. Add --precision 5%.")
    pool = available(settings.get("hosts", ()), settings.get("slots"))
    platform, placed = settings.get("platform"), []
    for group in groups:
        asked = given.counts.over(group.counts)
        for counts in (
            asked.spread(platform.nodes, platform.cores) if platform else asked.completed(pool)
        ):
            placed.append(group.but(**counts._asdict()))
        if len(placed) > MOST_CASES:
            raise Refused(f"The study has more than {MOST_CASES:,} cases. Shorten its sweeps.")
    description = " ".join(study.description for study in studies if study.description)
    return Study(description=description, cases=tuple(placed), file_names=file_names, **settings)


def _find(target: str, patterns: Collection[str], others: Collection[str]) -> Study:
    name, path = target.lower(), Path(target)
    if name in patterns:
        return Study(cases=(Group(pattern=name),))
    if name in suites():
        suite = read_study(suites()[name])
        groups = tuple(SuiteGroup(**dict(group)) for group in suite.cases)
        return suite.but(cases=groups)
    if target and path.is_dir():
        info = read_run(path).info
        return validated(Study, {**info.study, "seed": info.seed}, f"the study of {path}", path)
    if target and (path.exists() or path.suffix == ".toml"):
        return read_study(path)
    raise unknown("pattern, suite, study file or run", target, [*patterns, *suites(), *others])


def _complete_groups(study: Study, patterns: Mapping[str, PatternInfo]) -> list[Group]:
    """A study's groups, each with its own variants and counts spelt out."""
    groups = []
    for group in study.cases:
        require_known("pattern", [group.pattern], patterns)
        offered = tuple(variant.name for variant in patterns[group.pattern].variants)
        require_known("variant", group.variants, offered, f"of {group.pattern}")
        variants = group.variants or offered
        counts = group.counts.over(study.counts)
        group = group.but(variants=variants, **counts._asdict())
        place = f"of {group.pattern} ({', '.join(variants)})"
        require_known("parameter", group.set, _parameters(group, patterns), place)
        groups.append(
            _with_files(group, patterns, lambda _, value: inputs.locate(value, study.folder))
        )
    return _choose_variants(groups, study.variants) if study.variants else groups


def _choose_variants(groups: Sequence[Group], wanted: Sequence[str]) -> list[Group]:
    require_known("variant", wanted, (name for group in groups for name in group.variants))
    chosen = []
    for group in groups:
        if variants := tuple(name for name in group.variants if name in wanted):
            chosen.append(group.but(variants=variants))
    return chosen


def _with_files(
    group: Group, patterns: Mapping[str, PatternInfo], convert: Callable[[str, str], str]
) -> Group:
    """Convert each value that names a file. `convert` takes the parameter's name and the value."""
    parameters, values = _parameters(group, patterns), dict(group.set)
    for name, sweep in group.set.items():
        if parameters[name].kind == "file":
            values[name] = tuple(dict.fromkeys(convert(name, value) for value in sweep))
    return group.but(set=values)


def _parameters(group: Group, patterns: Mapping[str, PatternInfo]) -> dict[str, ParameterInfo]:
    """The parameters of a group's pattern and of any of its variants, by name."""
    pattern = patterns[group.pattern]
    own = [parameter for variant in pattern.variants for parameter in variant.parameters]
    return {parameter.name: parameter for parameter in (*pattern.parameters, *own)}


def _parse_assignments(assignments: Sequence[str]) -> dict[str, tuple[str, ...]]:
    values: dict[str, tuple[str, ...]] = {}
    for assignment in assignments:
        name, equals, sweep = assignment.partition("=")
        name = name.strip().lower()
        if not equals:
            raise Refused(f"--set {assignment} has no value. Write NAME=VALUE, as in size=4KiB.")
        if name in values:
            raise Refused(f"--set names {name} twice. List its values once: {name}=A,B.")
        try:
            values[name] = sweeps.split(sweep)
        except ValueError as error:
            raise Refused(f"--set {name}: {error}.") from error
    return values


def _assign(
    groups: Sequence[Group],
    values: Mapping[str, tuple[str, ...]],
    patterns: Mapping[str, PatternInfo],
) -> list[Group]:
    """Give each value to every group whose pattern has that parameter."""
    taken = [_parameters(group, patterns) for group in groups]
    require_known("parameter", values, (name for names in taken for name in names))
    assigned = []
    for group, names in zip(groups, taken, strict=True):
        given = {name: values[name] for name in names if name in values}
        sizes = {p.name for p in patterns[group.pattern].parameters if p.is_size}
        # The user's `lattice` replaces a suite's `local`.
        replaced = sizes if isinstance(group, SuiteGroup) and sizes & given.keys() else set()
        kept = {name: sweep for name, sweep in group.set.items() if name not in replaced}
        assigned.append(group.but(set=kept | given))
    return assigned


def run_settings(studies: Sequence[Study], given: Study) -> dict[str, Any]:
    """The settings that hold for a whole run. The options decide; studies must agree."""
    settings = {}
    for key in sorted(
        Study.model_fields.keys() - {"description", "cases", "file_names", *GROUP_KEYS}
    ):
        sources = [given] if key in given.model_fields_set else studies
        given_values = (getattr(study, key) for study in sources if key in study.model_fields_set)
        values = list(unique_everseen(given_values, repr))
        if len(values) > 1:
            raise Refused(
                f"The studies give different values for {key}. "
                "Choose one on the command line, or run them one by one."
            )
        if values:
            settings[key] = values.pop()
    return settings


def _without_suite_pace(studies: Sequence[Study], given: Study) -> list[Study]:
    """Drop a suite's `launches` and `seconds`, unless it is timed alone on real ranks."""
    alone = len(studies) == 1 and not (given.check_only or given.platform)
    if alone and SIMGRID not in given.stacks:
        return list(studies)
    return [
        Study(**{key: getattr(study, key) for key in study.model_fields_set - PACE_KEYS})
        if any(isinstance(group, SuiteGroup) for group in study.cases)
        else study
        for study in studies
    ]


def _with_simulation(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A platform and the stack that simulates it each imply the other."""
    if not settings.get("platform") and SIMGRID not in settings.get("stacks", ()):
        if settings.get("memory"):
            raise Refused("--memory caps a simulation. Give --platform too, or leave it out.")
        return dict(settings)
    for key in ("hosts", "bind", "precision"):
        if settings.get(key):
            raise Refused(
                f"A simulation runs here, on its platform's nodes and without noise. Drop {key}."
            )
    return {
        **settings,
        "platform": settings.get("platform") or find_platform(DEFAULT_PLATFORM),
        "stacks": settings.get("stacks") or (SIMGRID,),
    }
