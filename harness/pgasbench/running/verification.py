"""Run variants under the strict layer, at sizes small enough for all its schedules."""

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
from pgasbench.races.records import EVENTS_FILE, Noted, Records, Schedule
from pgasbench.races.source_lines import with_lines
from pgasbench.results.records import FAILURES, CaseKey, Sample
from pgasbench.results.verdict import Verdict
from pgasbench.stacks.build import build_strict, kernel_hash
from pgasbench.stacks.compiling import install_key
from pgasbench.stacks.config import Site
from pgasbench.stacks.stack import NEEDS_REAL_STACK, Stack
from pgasbench.study.cases import Case, Planner, WrongRankCount, resolve_cases
from pgasbench.study.request import Request, runtimes_for
from pgasbench.study.study import Group, Study

RANKS = (3, 4)
"""Three make a transpose's group of more than a pair, and four the pairs and the 2D grids."""
UNMODELLED = "The strict layer does not model"


def tiny_cases(
    planner: Planner,
    groups: Sequence[Group],
    ranks: Sequence[int] = RANKS,
    given: Collection[str] = (),
) -> list[Case]:
    """The groups' variants at their patterns' tiny values, but for the parameters in `given`."""
    cases: dict[CaseKey, Case] = {}
    refusals: list[Refused] = []
    for group in groups:
        pattern = planner.pattern(group.pattern)
        own = [each for variant in pattern.variants for each in variant.parameters]
        chosen = {name: values for name, values in group.set.items() if name in given}
        sized = any(each.is_size and each.name in chosen for each in pattern.parameters)
        tiny = {
            each.name: each.tiny
            for each in (*pattern.parameters, *own)
            if each.tiny and not (sized and each.is_size)
        }
        shrunk = group.but(set=tiny | chosen, ranks=tuple(ranks), nodes=(), ppn=())
        answers = list(resolve_cases(Study(cases=(shrunk,)), planner))
        fitting = {each.key_on(""): each for each in answers if isinstance(each, Case)}
        refused = [each for each in answers if isinstance(each, Refused)]
        if not fitting and not isinstance(refused[0], WrongRankCount):
            raise refused[0]
        cases |= fitting
        refusals += refused
    if not cases:
        raise refusals[0]
    return list(cases.values())


def verify(
    request: Request, planner: Planner, site: Site, *, events: bool = False
) -> Iterator[tuple[Verdict, list[Schedule]]]:
    """With no target, every pattern. Of a suite or a study, only its variants count.

    With `events`, a verdict comes with the schedules of its case: each failure does, and a pass
    where variants were named.
    """
    request = request.of(*request.targets or [each.name for each in planner.patterns])
    planner = request.planner(planner)
    study = request.study(planner)
    if study.platform:
        raise Refused(NEEDS_REAL_STACK)
    ranks = Study(ranks=request.options.get("ranks", RANKS)).ranks
    given = [each.partition("=")[0].strip().lower() for each in request.options.get("set", ())]
    cases = tiny_cases(planner, study.cases, ranks, given)
    for pattern in {group.pattern for group in study.cases} - {case.pattern for case in cases}:
        site.say(f"Skipping {pattern}, which takes none of these rank counts.")
    found = choose(planner, site, study.stacks, runtimes_for(cases))
    if study.stacks and found.unusable:
        raise Refused(f"A stack that was asked for cannot be used.{found.causes}")
    stacks = [each.stack for each in found.usable if any(c.runs_on(each.stack) for c in cases)]
    if not stacks:
        raise Refused(f"No usable stack has these variants; see `pgasbench list`.{found.causes}")
    for stack in stacks:
        site.say(f"Verifying on {stack.name}")
        binary = build_strict(stack, planner.tree)
        for verdict in verify_on(stack, binary, cases, study):
            wanted = verdict.status == "wrong" or "variants" in request.options
            yield (
                verdict,
                _replay(verdict, stack, binary, cases, study) if events and wanted else [],
            )


def _replay(
    verdict: Verdict, stack: Stack, binary: Path, cases: Sequence[Case], study: Study
) -> list[Schedule]:
    """The same seed gives the same schedules again."""
    named = verdict.pattern, verdict.variant, verdict.ranks
    own = [c for c in cases if (c.pattern, c.variant, c.ranks) == named and c.runs_on(stack)]
    failed = [c for c in own if dict(c.key_on("").chosen) == verdict.parameters]
    records = Records(binary)
    launch = Launch(stack, binary, (failed or own)[:1], _settings(study), files={EVENTS_FILE: ""})
    carry_out(launch, lambda sample: None, records.hear)
    for last in records.schedules[-1:] * (verdict.status in FAILURES):
        last.noted.append(
            Noted("wrong", verdict.reason.partition(" Schedule:")[0], len(last.events))
        )
    return records.schedules[1:]  # the first is the runtime's start


def _settings(study: Study) -> Study:
    return Study(check_only=True, bind="none", seed=study.seed, timeout=study.timeout)


def verify_on(stack: Stack, binary: Path, cases: Sequence[Case], study: Study) -> Iterator[Verdict]:
    own = (case for case in cases if case.runs_on(stack))
    for _, of_ranks in sorted(map_reduce(own, lambda case: case.ranks).items()):
        samples = _launch_all(Launch(stack, binary, of_ranks, _settings(study)))
        for of_variant in map_reduce(samples, lambda s: (s.pattern, s.variant)).values():
            yield _verdict(of_variant, binary, study.seed)


def _launch_all(launch: Launch) -> list[Sample]:
    """A finding ends its launch. The next takes the cases of the other variants."""
    samples: list[Sample] = []
    while launch.cases:
        left = carry_out(launch, samples.append).pending.values()
        done = {(each.pattern, each.variant) for each in samples if _is_finding(each)}
        launch = replace(launch, cases=[c for c in left if (c.pattern, c.variant) not in done])
    return samples


def _is_finding(sample: Sample) -> bool:
    return sample.status in FAILURES or sample.reason.startswith(UNMODELLED)


def _verdict(samples: Sequence[Sample], binary: Path, seed: int) -> Verdict:
    sample = max(samples, key=lambda each: (_is_finding(each), each.status == "ok"))
    fields = sample.model_dump(include={"pattern", "variant", "stack", "ranks", "status"})
    if sample.reason.startswith(UNMODELLED) or not sample.hosts:  # or the ranks never started
        fields["status"] = "refused"
    chosen = dict(sample.key.chosen) if _is_finding(sample) else {}
    return Verdict(**fields, reason=with_lines(sample.reason, binary), parameters=chosen, seed=seed)


def own_verdicts(
    stack: Stack, planner: Planner, wanted: Collection[tuple[str, str]], site: Site
) -> list[Verdict]:
    """Of the user's variants among those wanted. Each version of their source is verified once."""
    verdicts, stored = [], TypeAdapter(list[Verdict])
    identity = kernel_hash(planner.tree), stack.name, install_key(stack)
    for pattern, variant in wanted:
        if not planner.overlay or not planner.overlay.has(stack.runtime, pattern, variant):
            continue
        path = cache_folder() / "verdicts" / fingerprint(identity, pattern, variant)
        if path.is_file():
            verdicts += stored.validate_json(path.read_bytes())
            continue
        site.say(f"Verifying {pattern}/{variant} on {stack.name}")
        cases = tiny_cases(planner, [Group(pattern=pattern, variants=(variant,))])
        found = list(verify_on(stack, build_strict(stack, planner.tree), cases, Study()))
        verdicts += found
        # Other failures may be the machine's.
        if all(v.status in ("ok", "wrong") or UNMODELLED in v.reason for v in found):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_text(path, stored.dump_json(found).decode())
    return verdicts
