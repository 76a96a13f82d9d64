"""Launch one case with tracing on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgasbench.base.errors import Refused
from pgasbench.launch.choice import choose, choose_first
from pgasbench.launch.launch import Launch
from pgasbench.launch.watch import carry_out, parse_record
from pgasbench.results.records import PatternInfo, Sample
from pgasbench.running.preparation import assign, require_launches, with_own_variants
from pgasbench.stacks.config import Site
from pgasbench.study.cases import Planner
from pgasbench.study.memory_limits import require_room
from pgasbench.study.request import Request, make_plan, runtimes_for
from pgasbench.timelines.events import STEPS, Origin, Span, Timeline

RANKS = 8  # in the halo, four of the seven other ranks are then not a rank's neighbours
SHORTEST_DELAY = 0.08
"""Seconds: longer than several time slices, so that it stands out even where ranks share cores."""


@dataclass(frozen=True)
class SlowRank:
    rank: int
    step: int = STEPS
    seconds: float | None = None
    """By default, a delay that is long for the case."""


class NotTraced(Exception):
    """The case was wrong, unsupported, or did not come to its end."""

    def __init__(self, sample: Sample, reason: str) -> None:
        super().__init__(f"{sample.pattern}/{sample.variant} on {sample.stack}: {reason}")


def traced_launch(request: Request, planner: Planner, site: Site) -> Launch:
    """The one case that a request names: small unless it gives a size, and on the first stack."""
    options = request.options
    name = planner.pattern(request.targets[0].lower()).name
    planner = request.planner(planner)  # this one also knows the user's variants
    pattern = planner.pattern(name)
    if "variants" not in options:
        names = ", ".join(variant.name for variant in pattern.variants)
        raise Refused(f"Name the variant to trace with --variant: {names}.")
    assignments = _small_unless_sized(pattern, options.get("set", ()))
    ranks = {} if {"nodes", "ppn"} <= options.keys() else {"ranks": RANKS}
    request = request.of(pattern.name, **ranks).having(set=assignments, check_only=True)
    _, study, cases = make_plan(request, planner, site)
    if (count := len(cases) * max(1, len(study.stacks))) > 1:
        raise Refused(f"A trace shows one case, and these are {count}. Give single values.")
    require_room(cases, study)
    found = (
        choose(planner, site, study.stacks)
        if study.stacks
        else choose_first(planner, site, cases, runtimes_for(cases))
    )
    launches = assign(study, cases, with_own_variants(found, planner, site).usable)
    require_launches(study, launches, found)
    return launches[0]


def _small_unless_sized(pattern: PatternInfo, assignments: Sequence[str]) -> list[str]:
    """Add the pattern's small values, unless one of the assignments gives a size."""
    given = {text.partition("=")[0].strip().lower() for text in assignments}
    parameters = pattern.parameters
    if any(parameter.is_size and parameter.name in given for parameter in parameters):
        return list(assignments)
    small = [f"{parameter.name}={parameter.small}" for parameter in parameters if parameter.small]
    return [*assignments, *small]


def record(launch: Launch, slow: SlowRank | None = None) -> Timeline:
    """Launch the case and collect its spans. Raise NotTraced unless it passes its checks."""
    arguments = ["--trace"]
    if slow:
        if slow.rank >= (ranks := launch.cases[0].ranks):
            fix = f"Give 0 to {ranks - 1}."
            raise Refused(f"--slow-rank {slow.rank} is none of the {ranks} ranks. {fix}")
        arguments += [f"--slow-rank={slow.rank}", f"--slow-step={slow.step}"]
        arguments += [f"--delay={slow.seconds or _default_delay(launch)}"]
    samples: list[Sample] = []
    spans: list[Span] = []
    senders: dict[int, set[int]] = {}

    def collect(line: str) -> None:
        if (found := parse_record(line)) and found["record"] == "spans":
            spans.extend(Span(found["rank"], *fields) for fields in found["spans"])
            senders[found["rank"]] = set(found["senders"]) - {found["rank"]}

    outcome = carry_out(replace(launch, arguments=tuple(arguments)), samples.append, collect)
    (sample,) = samples
    (case,) = launch.cases
    if sample.status != "ok":
        raise NotTraced(sample, f"{sample.status}, so there is no timeline: {sample.reason}")
    if len({span.rank for span in spans}) != case.ranks:
        raise NotTraced(sample, "the launcher garbled some ranks' events. Try again.")
    origin = Origin(
        pattern=case.pattern,
        variant=case.variant,
        case=case.case,
        stack=sample.stack,
        node_of=tuple(place["node"] for place in outcome.header["placement"]),
        marks=sample.marks,
        digest=sample.digest,
        senders=tuple(tuple(sorted(senders[rank])) for rank in range(case.ranks)),
    )
    return Timeline(origin, tuple(spans))


def _default_delay(launch: Launch) -> float:
    """Twice the time of all steps without a delay, so that ranks which need not wait finish."""
    undelayed = 1e-9 * max(span.end for span in record(launch).spans)
    return max(SHORTEST_DELAY, round(2 * undelayed, 2))
