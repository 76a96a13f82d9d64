"""A simulated claim across the inputs of its platform that are known only roughly."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome, gather
from pgasbench.analysis.statistics import Estimate
from pgasbench.figures.catalog import Figure
from pgasbench.figures.evidence import Evidence, gather_evidence
from pgasbench.figures.points import select
from pgasbench.figures.verdicts import UNTESTABLE, Verdict, decide, judged_points
from pgasbench.results.platform import Platform, find_platform
from pgasbench.results.store import Run, is_run, read_run
from pgasbench.study.study import Group, Study

FOLDER = "ranges"
OUTSIDE, CALIBRATION = "outside the model", "calibration"


def further_studies(
    figures: Sequence[Figure], study: Study, run: Run
) -> Iterator[tuple[Study, Path]]:
    """The cases on which the verdicts rest, with one input at a time at an end of its range."""
    assert study.platform
    outcomes = gather([run])
    judged = {
        outcome.case.key: outcome
        for figure in figures
        for claim in figure.described.claims
        if not claim.missing and not figure.is_calibration
        for each in judged_points(gather_evidence(claim, select(figure, outcomes)))
        for outcome in each.compared
    }
    groups = tuple(map(_group, judged.values()))
    for name, platform in study.platform.ends() if groups else ():
        yield study.but(cases=groups, platform=platform), run.folder / FOLDER / name


def across_ranges(verdict: Verdict, figure: Figure, runs: Sequence[Run]) -> Verdict:
    """The inputs' effects on the ratio are taken to multiply."""
    claim = verdict.claim
    if figure.is_calibration:
        reason = "Such rates are the platform's inputs, so the figure tests nothing."
        return replace(verdict, word=CALIBRATION, reason=reason)
    if claim.missing:
        return replace(
            verdict, word=OUTSIDE, reason=f"It lacks the paper's cause: {claim.missing}."
        )
    judged = judged_points(gather_evidence(claim, select(figure, gather(runs))))
    if not judged or not judged[0].point.outcome.platform:
        return verdict
    platform = find_platform(judged[0].point.outcome.platform)
    alike = platform.one_sided_overhead is None and not platform.two_sided_nic
    if alike and judged[0].point.series.runtime and judged[0].compared[-1].variant.baseline:
        reason = "On this platform, one-sided and two-sided messages cost the same."
        return replace(verdict, word=OUTSIDE, reason=reason)
    if not platform.ranges:
        return verdict
    spans = [span for each in judged if (span := _spans(each, figure, verdict, platform))]
    if len(spans) < len(judged):
        reason = (
            "The platform's ranges were not simulated to their end; `figure --simulate` does so."
        )
        return replace(verdict, word=UNTESTABLE, reason=reason)
    ends: list[float] = []
    for each, span in zip(judged, spans, strict=True):
        ends += [each.value.value * math.prod(map(end, span.values())) for end in (min, max)]
    low, high = (Estimate(end(ends), simulated=True) for end in (min, max))
    names = wording.some(list(platform.ranges), len(platform.ranges))
    reason = f"Across the ranges of {names}: {wording.ratio(low)} to {wording.ratio(high)}."
    if low.side(claim.bound) == high.side(claim.bound):
        return replace(verdict, word=decide(claim, [low], "").word, reason=reason)
    widths = {key: max(f) / min(f) for span in spans for key, f in span.items()}
    return replace(verdict, word=f"depends on {max(widths, key=widths.__getitem__)}", reason=reason)


def _spans(
    nominal: Evidence, figure: Figure, verdict: Verdict, platform: Platform
) -> dict[str, list[float]] | None:
    """For each input, the factors by which its ends change the ratio."""
    factors = {key: [1.0] for key in platform.ranges}
    for name, _ in platform.ends():
        folder = nominal.point.outcome.worst.run.folder / FOLDER / name
        outcomes = gather([read_run(folder)]) if is_run(folder) else []
        found = gather_evidence(verdict.claim, select(figure, outcomes))
        alike = [e for e in found if e.point.outcome.case.key == nominal.point.outcome.case.key]
        if not alike or len(alike[0].compared) != len(nominal.compared) or alike[0].obstacles:
            return None
        factors[name.rpartition("-")[0]].append(alike[0].value.value / nominal.value.value)
    return factors


def _group(outcome: Outcome) -> Group:
    case, layout = outcome.case, outcome.layout
    table = {"pattern": case.pattern, "variants": case.variant, "set": outcome.chosen}
    return Group.model_validate(table | {"nodes": layout.nodes, "ppn": layout.ppn})
