"""Judge a simulated claim across the inputs of its platform that are known only roughly."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pgasbench.analysis.outcomes import Outcome, gather
from pgasbench.analysis.statistics import Estimate
from pgasbench.figures.catalog import Claim, Figure
from pgasbench.figures.claim_result import (
    Circumstance,
    ClaimResult,
    ClaimStatus,
    InputRanges,
    Ruling,
)
from pgasbench.figures.evidence import ClaimEvidence, gather_evidence
from pgasbench.figures.points import select
from pgasbench.figures.verdicts import counting_at_scale, decide
from pgasbench.results.platform import Platform, find_platform
from pgasbench.results.records import CaseKey
from pgasbench.results.store import Run, is_run, read_run
from pgasbench.study.study import Group, Study

FOLDER = "ranges"

InputEffects = dict[str, list[float]]
"""For each input of a platform, the factors by which the ends of its range change a ratio."""


def further_studies(
    figures: Sequence[Figure], study: Study, run: Run
) -> Iterator[tuple[Study, Path]]:
    """The cases on which the verdicts rest, with one input at a time at an end of its range."""
    assert study.platform
    outcomes = gather([run])
    judged: dict[CaseKey, Outcome] = {}
    for figure in figures:
        points = select(figure, outcomes)
        for claim in figure.spec.claims:
            if claim.missing or figure.is_calibration:
                continue
            for evidence in counting_at_scale(gather_evidence(claim, points)):
                judged |= {outcome.case.key: outcome for outcome in evidence.compared}
    if not judged:
        return
    groups = tuple(map(_group, judged.values()))
    for _, name, platform in study.platform.ends():
        yield study.but(cases=groups, platform=platform), run.folder / FOLDER / name


def across_ranges(result: ClaimResult, figure: Figure) -> ClaimResult:
    """Keep a simulated verdict only if the model can give it, and all its inputs' ranges do."""
    return replace(result, at_scale=_ruling(result, figure))


def _ruling(result: ClaimResult, figure: Figure) -> Ruling:
    claim, judged = result.claim, result.evidence
    if figure.is_calibration:
        return Ruling(ClaimStatus.CALIBRATION, Circumstance.INPUT_OF_PLATFORM)
    if claim.missing:
        return Ruling(ClaimStatus.OUTSIDE_MODEL, Circumstance.CAUSE_NOT_MODELLED)
    if result.at_scale.status is ClaimStatus.UNTESTABLE or not judged[0].point.outcome.platform:
        return result.at_scale
    platform = find_platform(judged[0].point.outcome.platform)
    has_one_cost = platform.one_sided_overhead is None and not platform.two_sided_nic
    if has_one_cost and _compares_runtimes(judged[0]):
        return Ruling(ClaimStatus.OUTSIDE_MODEL, Circumstance.EQUAL_MESSAGE_COSTS)
    if not platform.ranges:
        return result.at_scale
    effects = []
    for evidence in judged:
        if not (effect := _input_effects(claim, evidence, figure, platform)):
            return Ruling(ClaimStatus.UNTESTABLE, Circumstance.RANGES_NOT_SIMULATED)
        effects.append(effect)
    ranges = _combine(judged, effects)
    if ranges.low.side(claim.bound) != ranges.high.side(claim.bound):
        return Ruling(ClaimStatus.DEPENDS_ON_INPUT, ranges)
    return Ruling(decide(claim, [ranges.low]).status, ranges)


def _compares_runtimes(evidence: ClaimEvidence) -> bool:
    return bool(evidence.point.series.runtime) and evidence.compared[-1].variant.baseline


def _input_effects(
    claim: Claim, nominal: ClaimEvidence, figure: Figure, platform: Platform
) -> InputEffects | None:
    """Read the runs at the ends of the ranges. None if one of them lacks this point."""
    outcome = nominal.point.outcome
    effects = {name: [1.0] for name in platform.ranges}
    for input_name, end_name, _ in platform.ends():
        folder = outcome.worst.run.folder / FOLDER / end_name
        if not is_run(folder):
            return None
        found = gather_evidence(claim, select(figure, gather([read_run(folder)])))
        same = (evidence for evidence in found if evidence.compared[0].case.key == outcome.case.key)
        at_end = next(same, None)
        if at_end is None or at_end.obstacles:
            return None
        effects[input_name].append(at_end.value.value / nominal.value.value)
    return effects


def _combine(judged: Sequence[ClaimEvidence], effects: Sequence[InputEffects]) -> InputRanges:
    """The extremes over all points, where the inputs' effects are taken to multiply."""
    lows, highs = [], []
    widths: dict[str, float] = {}
    for evidence, effect in zip(judged, effects, strict=True):
        lows.append(evidence.value.value * math.prod(map(min, effect.values())))
        highs.append(evidence.value.value * math.prod(map(max, effect.values())))
        widths |= {name: max(factors) / min(factors) for name, factors in effect.items()}
    return InputRanges(
        inputs=tuple(widths),
        low=Estimate(min(lows), simulated=True),
        high=Estimate(max(highs), simulated=True),
        strongest=max(widths, key=lambda name: widths[name]),
    )


def _group(outcome: Outcome) -> Group:
    case, layout = outcome.case, outcome.layout
    table = {"pattern": case.pattern, "variants": case.variant, "set": outcome.chosen}
    return Group.model_validate(table | {"nodes": layout.nodes, "ppn": layout.ppn})
