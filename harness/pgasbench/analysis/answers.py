"""All that a run says, as records. The terminal, the page and the JSON show these."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from more_itertools import map_reduce, unique_everseen

from pgasbench.analysis import leaders, selection, wording
from pgasbench.analysis.baseline import TWO_SIDED, Baseline
from pgasbench.analysis.best_values import BestValue, best_values
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.questions import FollowUp, Question, ask, follow_up
from pgasbench.analysis.ranking import Contest
from pgasbench.analysis.reasons import Reason, explain
from pgasbench.analysis.recommendation import NoWinner, Recommendation, recommendation_for
from pgasbench.analysis.statistics import Estimate
from pgasbench.analysis.troubles import Trouble, skipped_stacks, troubles
from pgasbench.results.records import FAILURES, Diagnosis, PatternInfo, StackInfo
from pgasbench.results.store import Gap, Run, gaps_of

MAX_OPENINGS = 3


@dataclass(frozen=True)
class Reply:
    """A question with all that goes with its verdict."""

    question: Question
    reason: Reason | None
    follow_up: FollowUp | None
    """What would decide it, if it is undecided."""
    application: Estimate | None
    """The speed-up of a whole program, if the user gave the pattern's share of its time."""


@dataclass(frozen=True)
class SettingAnswer:
    """What is said of one contest. A large run shows few, so each part is made on first use."""

    contest: Contest

    @cached_property
    def recommendation(self) -> Recommendation | NoWinner:
        return recommendation_for(self.contest)

    @cached_property
    def replies(self) -> tuple[Reply, ...]:
        return tuple(
            Reply(
                question,
                explain(question),
                follow_up(question),
                self.contest.in_application(question.speedup),
            )
            for question in ask(self.contest)
        )

    @property
    def reason(self) -> Reason | None:
        """Why the recommended case differs from its baseline, which is always among the replies."""
        if best := self.contest.recommended:
            for reply in self.replies:
                if reply.question.a is best.outcome and reply.question.b is best.baseline:
                    return reply.reason
        return None


@dataclass(frozen=True)
class PatternAnswer:
    """What is said of a ranked pattern's measurements, or of its simulations."""

    pattern: PatternInfo
    simulated: bool
    settings: tuple[SettingAnswer, ...]
    openings: tuple[SettingAnswer, ...]
    """A spread of the settings that have a recommendation. A report opens with these."""
    varying: frozenset[str]
    """The parameters and layout axes that tell those settings' cases apart."""
    leads: tuple[leaders.LeadFinding, ...]
    """Who leads across the settings, and where that changes."""
    question_changes: tuple[leaders.QuestionChange, ...]

    @property
    def ranked_settings(self) -> int:
        return sum(bool(setting.contest.ranking) for setting in self.settings)


class Extent(Enum):
    """The most that a run can tell."""

    RANKING = auto()
    TIMES = auto()
    """Only different operations were timed, of which none can win."""
    MARKED_TIMES = auto()
    """Every time carries a mark that keeps it from being ranked."""
    CHECKS = auto()


@dataclass(frozen=True)
class Scope:
    """How much ran, and how much of it was right."""

    extent: Extent
    cases: int
    right: int
    stacks: int
    ranks: tuple[int, ...]
    caveats: tuple[str, ...]
    """The marks that kept timed cases from being ranked."""
    gaps: tuple[Gap, ...]


@dataclass(frozen=True)
class Answers:
    """What one or more runs say."""

    scope: Scope
    settings: tuple[SettingAnswer, ...]
    """One for each contest."""
    patterns: tuple[PatternAnswer, ...]
    unranked: tuple[Contest, ...]
    """The timed contests whose variants are different operations."""
    best_values: tuple[BestValue, ...]
    baseline: Baseline | None
    """What the ratios are against. None if that differs between contests."""
    shares: tuple[float, ...]
    marks: tuple[str, ...]
    """Those that all recommended cases and their baselines share."""
    troubles: tuple[Trouble, ...]
    skipped: tuple[StackInfo, ...]
    diagnoses: tuple[Diagnosis, ...]

    @property
    def failed(self) -> bool:
        """Whether a case was wrong (by its digest, too), crashed or timed out."""
        return any(trouble.status in FAILURES for trouble in self.troubles)


def answer(runs: Sequence[Run], contests: Sequence[Contest]) -> Answers:
    """Return what these runs say, given their contests."""
    outcomes = [standing.outcome for contest in contests for standing in contest.standings]
    settings = tuple(map(SettingAnswer, contests))
    groups = map_reduce(
        (setting for setting in settings if setting.contest.example.pattern.ranked),
        lambda setting: (setting.contest.example.case.pattern, setting.contest.example.simulated),
    )
    diagnoses = (diagnosis for run in runs for diagnosis in run.info.diagnoses)
    return Answers(
        scope=_scope(runs, outcomes),
        settings=settings,
        patterns=tuple(map(_pattern_answer, groups.values())),
        unranked=tuple(c for c in contests if c.timed and not c.example.pattern.ranked),
        best_values=tuple(best_values(contests)),
        baseline=_common_baseline(contests),
        shares=tuple(sorted({contest.share for contest in contests if contest.share})),
        marks=_common_marks(contests),
        troubles=tuple(troubles(outcomes)),
        skipped=tuple(skipped_stacks(runs, outcomes)),
        diagnoses=tuple(unique_everseen(diagnoses, lambda found: (found.stack, found.kind))),
    )


def _pattern_answer(settings: Sequence[SettingAnswer]) -> PatternAnswer:
    ranked = [setting for setting in settings if setting.contest.ranking]
    contests = [setting.contest for setting in ranked]
    names = wording.varying(standing.outcome for contest in contests for standing in contest.timed)
    leads: list[leaders.LeadFinding] = []
    if len(ranked) > MAX_OPENINGS:
        leads.append(leaders.most_wins(contests, names))
    leads += leaders.lead_changes(contests, names)
    example = settings[0].contest.example
    return PatternAnswer(
        pattern=example.pattern,
        simulated=example.simulated,
        settings=tuple(settings),
        openings=tuple(selection.spread(ranked, MAX_OPENINGS)),
        varying=frozenset(names),
        leads=tuple(leads),
        question_changes=tuple(leaders.question_changes(contests, names)),
    )


def _scope(runs: Sequence[Run], outcomes: Sequence[Outcome]) -> Scope:
    timed = [outcome for outcome in outcomes if outcome.times]
    if not timed:
        extent = Extent.CHECKS
    elif any(outcome.is_ranked for outcome in timed):
        extent = Extent.RANKING
    elif any(outcome.pattern.ranked for outcome in timed):
        extent = Extent.MARKED_TIMES
    else:
        extent = Extent.TIMES
    return Scope(
        extent=extent,
        cases=len(outcomes),
        right=sum(outcome.case.status == "ok" for outcome in outcomes),
        stacks=len({outcome.case.stack for outcome in outcomes}),
        ranks=tuple(sorted({outcome.case.ranks for outcome in outcomes})),
        caveats=tuple(dict.fromkeys(outcome.caveat for outcome in timed if outcome.caveat)),
        gaps=tuple(gaps_of(runs)),
    )


def _common_baseline(contests: Sequence[Contest]) -> Baseline | None:
    baselines = {contest.baseline for contest in contests if contest.ranking} or {TWO_SIDED}
    return baselines.pop() if len(baselines) == 1 else None


def _common_marks(contests: Sequence[Contest]) -> tuple[str, ...]:
    recommended = [contest.recommended for contest in contests if contest.recommended]
    baselines = [best.baseline for best in recommended if best.baseline]
    return tuple(wording.common_marks([*(best.outcome for best in recommended), *baselines]))
