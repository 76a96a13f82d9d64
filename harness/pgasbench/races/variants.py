"""Take variants through all the strict layer's schedules in one launch, at tiny sizes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from more_itertools import map_reduce
from pydantic import TypeAdapter

from pgasbench.base.errors import Refused
from pgasbench.base.files import replace_text
from pgasbench.base.paths import cache_folder, fingerprint
from pgasbench.launch.choice import choose
from pgasbench.launch.launch import Launch
from pgasbench.launch.watch import carry_out
from pgasbench.races.records import EVENTS_FILE, UNMODELLED, LaunchRecords, RawFinding
from pgasbench.races.result import Finding, RaceResult, findings_in
from pgasbench.results.inputs import is_content_hash
from pgasbench.results.records import FAILURES, CaseKey, Sample
from pgasbench.stacks.build import build_strict, kernel_hash
from pgasbench.stacks.compiling import install_key
from pgasbench.stacks.config import Site
from pgasbench.stacks.stack import NEEDS_REAL_STACK, Stack
from pgasbench.study.cases import Case, Planner, WrongRankCount, resolve_cases
from pgasbench.study.request import Request, runtimes_for
from pgasbench.study.study import Group, Study

RANKS = (3, 4)
"""Three make a transpose's group of more than a pair, and four the pairs and the 2D grids."""


def tiny_cases(
    planner: Planner,
    groups: Sequence[Group],
    ranks: Sequence[int] = RANKS,
    given: Collection[str] = (),
) -> list[Case]:
    """The groups' variants at their patterns' tiny values, but for files and those in `given`."""
    cases: dict[CaseKey, Case] = {}
    refusals: list[Refused] = []
    for group in groups:
        pattern = planner.pattern(group.pattern)
        own = [parameter for variant in pattern.variants for parameter in variant.parameters]
        kept = {*given, *(p.name for p in (*pattern.parameters, *own) if p.kind == "file")}
        chosen = {name: values for name, values in group.set.items() if name in kept}
        sized = any(p.is_size and p.name in chosen for p in pattern.parameters)
        tiny = {
            parameter.name: parameter.tiny
            for parameter in (*pattern.parameters, *own)
            if parameter.tiny and not (sized and parameter.is_size)
        }
        shrunk = group.but(set=tiny | chosen, ranks=tuple(ranks), nodes=(), ppn=())
        answers = list(resolve_cases(Study(cases=(shrunk,)), planner))
        fitting = {case.key_on(""): case for case in answers if isinstance(case, Case)}
        refused = [answer for answer in answers if isinstance(answer, Refused)]
        if not fitting and not isinstance(refused[0], WrongRankCount):
            raise refused[0]
        cases |= fitting
        refusals += refused
    if not cases:
        raise refusals[0]
    return list(cases.values())


def verify(
    request: Request, planner: Planner, site: Site, *, events: bool = False
) -> Iterator[RaceResult]:
    """With no target, every pattern. Of a suite or a study, only its variants and files count.

    With `events`, a wrong variant's result has a launch with events, for a timeline. So has any
    variant that was asked for by name.
    """
    request = request.of(*request.targets or [pattern.name for pattern in planner.patterns])
    planner = request.planner(planner)
    study = request.study(planner)
    if study.platform:
        raise Refused(NEEDS_REAL_STACK)
    ranks = Study(ranks=request.options.get("ranks", RANKS)).ranks
    given = [text.partition("=")[0].strip().lower() for text in request.options.get("set", ())]
    cases = tiny_cases(planner, study.cases, ranks, given)
    for pattern in {group.pattern for group in study.cases} - {case.pattern for case in cases}:
        site.say(f"Skipping {pattern}, which takes none of these rank counts.")
    found = choose(planner, site, study.stacks, runtimes_for(cases))
    if study.stacks and found.unusable:
        raise Refused(f"A stack that was asked for cannot be used.{found.causes}")
    stacks = [u.stack for u in found.usable if any(case.runs_on(u.stack) for case in cases)]
    if not stacks:
        raise Refused(f"No usable stack has these variants; see `pgasbench list`.{found.causes}")
    for stack in stacks:
        site.say(f"Verifying on {stack.name}")
        binary = build_strict(stack, planner.tree)
        for result in verify_on(stack, binary, cases, study):
            if events and (result.status == "wrong" or "variants" in request.options):
                yield result.but(launches=[_replay(result, stack, binary, cases, study)])
            else:
                yield result


def _replay(
    result: RaceResult, stack: Stack, binary: Path, cases: Sequence[Case], study: Study
) -> LaunchRecords:
    """Run the result's case again, with events. The same seed gives the same schedules."""
    named = result.pattern, result.variant, result.ranks
    own = [c for c in cases if (c.pattern, c.variant, c.ranks) == named and c.runs_on(stack)]
    failed = [c for c in own if dict(c.key_on("").chosen) == result.parameters]
    records = LaunchRecords(binary, stack.runtime)
    launch = Launch(stack, binary, (failed or own)[:1], _settings(study), files={EVENTS_FILE: ""})
    carry_out(launch, lambda sample: None, records.read_line)
    del records.schedules[:1]  # the runtime's start
    if result.status in FAILURES and records.schedules and not records.findings:
        last = records.schedules[-1]
        last.recorded.append(RawFinding(result.status, (result.summary,), len(last.events)))
    return records


def _settings(study: Study) -> Study:
    return Study(check_only=True, bind="none", seed=study.seed, timeout=study.timeout)


def verify_on(
    stack: Stack, binary: Path, cases: Sequence[Case], study: Study
) -> Iterator[RaceResult]:
    """A result for each variant and rank count: that of its first case to fail, if any does."""
    own = (case for case in cases if case.runs_on(stack))
    for _, of_ranks in sorted(map_reduce(own, lambda case: case.ranks).items()):
        results = _launch_all(Launch(stack, binary, of_ranks, _settings(study)))
        for of_variant in map_reduce(results, lambda r: (r.pattern, r.variant)).values():
            yield max(of_variant, key=lambda r: (r.status != "unsupported", r.status != "ok"))


def _launch_all(launch: Launch) -> list[RaceResult]:
    """A finding ends its launch. The next launch takes the cases of the other variants."""
    results: list[RaceResult] = []
    ended = set()
    while launch.cases:
        samples: list[Sample] = []
        records = LaunchRecords(launch.binary, launch.stack.runtime)
        left = carry_out(launch, samples.append, records.read_line).pending.values()
        findings = findings_in(records.schedules)
        for sample in samples:
            results.append(_result_of(sample, findings, launch.study.seed))
            if sample.status in FAILURES:
                ended.add((sample.pattern, sample.variant))
        launch = replace(launch, cases=[c for c in left if (c.pattern, c.variant) not in ended])
    return results


def _result_of(sample: Sample, findings: Sequence[Finding], seed: int) -> RaceResult:
    """The launch's finding, if it has one, belongs to the case that failed."""
    fields = sample.model_dump(include={"pattern", "variant", "stack", "ranks", "status", "reason"})
    result = RaceResult(**fields, seed=seed)
    if sample.status not in FAILURES:
        return result
    result = result.but(parameters=dict(sample.key.chosen))
    if not sample.hosts:  # the ranks never started
        return result.but(status="refused")
    if not findings:
        return result
    finding = findings[0]
    if finding.kind == UNMODELLED:
        return result.but(status="refused", reason=finding.message, unmodelled=True)
    status = "crashed" if finding.kind == "crash" else "wrong"
    return result.but(status=status, reason="", findings=(finding,))


def repeat_command(result: RaceResult) -> list[str]:
    """What verifies a variant's case again, but for its parameters and `--variants-from`."""
    words = ["pgasbench", "verify", result.pattern, "--variant", result.variant]
    words += ["--stack", result.stack, "--ranks", str(result.ranks), "--seed", str(result.seed)]
    return words


def verify_own_variants(
    stack: Stack, planner: Planner, planned: Sequence[Case], site: Site
) -> list[RaceResult]:
    """Verify the user's variants among these cases, once for each version of source and files."""
    results, stored = [], TypeAdapter(list[RaceResult])
    identity = kernel_hash(planner.tree), stack.name, install_key(stack)
    by_variant = map_reduce(planned, lambda case: (case.pattern, case.variant))
    for (pattern, variant), own in sorted(by_variant.items()):
        if not planner.overlay or not planner.overlay.has(stack.runtime, pattern, variant):
            continue
        files = _files_of(own)
        path = cache_folder() / "verdicts" / fingerprint(identity, pattern, variant, files)
        if path.is_file():
            results += stored.validate_json(path.read_bytes())
            continue
        site.say(f"Verifying {pattern}/{variant} on {stack.name}")
        cases = tiny_cases(planner, [Group(pattern=pattern, variants=(variant,), set=files)])
        found = list(verify_on(stack, build_strict(stack, planner.tree), cases, Study()))
        results += found
        # Other failures may be the machine's.
        if all(result.status in ("ok", "wrong") or result.unmodelled for result in found):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_text(path, stored.dump_json(found).decode())
    return results


def _files_of(cases: Sequence[Case]) -> dict[str, tuple[str, ...]]:
    """All values of each parameter that names a file in any of one variant's cases."""
    names = {name for c in cases for name, value in c.parameters.items() if is_content_hash(value)}
    return {
        name: tuple(sorted({str(case.parameters[name]) for case in cases}))
        for name in sorted(names)
    }
