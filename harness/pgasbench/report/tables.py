"""The cells of the tables of recommendations, best values and unranked times."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.analysis.answers import Answers, SettingAnswer
from pgasbench.analysis.best_values import BestValue
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest, Standing
from pgasbench.analysis.recommendation import Lack, NoWinner
from pgasbench.analysis.statistics import Estimate

BEST_VALUE_HEADINGS = ("Case", "Best value", "Against the next best", "Against the worst")
_PREPOSITIONS = {"faster": "than", "slower": "than", "equal": "to", "undecided": "against"}


@dataclass(frozen=True)
class ChoiceRow:
    """One setting's recommendation. Without a winner, `choice` says why and the rest is empty."""

    setting: str
    choice: str
    standing: Standing | None = None
    close: dict[str, list[str]] = field(default_factory=dict)
    """The rivals that it is equal to or undecided against, under that verdict."""
    seconds: str = ""
    rate: str = ""
    times_floor: str = ""
    verdict: str = ""
    baseline: str = ""
    marks: tuple[str, ...] = ()


@dataclass(frozen=True)
class ChoiceTable:
    """The first rows of one pattern, of as many as it has `settings`."""

    pattern: str
    rows: list[ChoiceRow]
    settings: int


def choice_tables(answers: Answers, most: int) -> list[ChoiceTable]:
    """Word the first `most` settings of each ranked pattern, without the marks that all share."""
    settings = (setting for answer in answers.patterns for setting in answer.settings)
    tables = []
    for pattern, group in map_reduce(settings, lambda s: s.contest.example.case.pattern).items():
        names = wording.varying(s.outcome for setting in group for s in setting.contest.standings)
        rows = [_choice_row(setting, names, answers.marks) for setting in group[:most]]
        tables.append(ChoiceTable(pattern, rows, len(group)))
    return tables


def baseline_name(answers: Answers) -> str:
    return str(answers.baseline or "the baseline")


def no_winner_text(found: NoWinner) -> str:
    match found.lack:
        case Lack.RANKABLE_TIMES:
            return f"{', '.join(found.caveats)}: no ranking"
        case Lack.TIMES:
            return "checked, not timed"
        case Lack.RIGHT_CASES:
            return "no case was right"


def _choice_row(
    answer: SettingAnswer, names: Collection[str], common_marks: Collection[str]
) -> ChoiceRow:
    setting, found = wording.setting(answer.contest.example, names), answer.recommendation
    if isinstance(found, NoWinner):
        return ChoiceRow(setting, no_winner_text(found))
    best, outcome = found.standing, found.standing.outcome
    assert outcome.seconds and outcome.rate
    baseline = None if best.is_baseline else best.baseline
    return ChoiceRow(
        setting=setting,
        choice=wording.contender(outcome, names),
        standing=best,
        close={
            verdict: [wording.contender(rival, names) for rival in rivals]
            for verdict, rivals in (("equal", found.equal), ("undecided", found.undecided))
            if rivals
        },
        seconds=wording.duration(outcome.seconds.value),
        rate=f"{wording.count(outcome.rate.value)} {outcome.unit}",
        times_floor=wording.times_floor(outcome),
        verdict=wording.verdict(best) or "no baseline was timed",
        baseline=wording.contender(baseline, names) if baseline else "",
        marks=(
            *(mark for mark in found.marks if mark not in common_marks),
            *(f"baseline: {mark}" for mark in found.baseline_marks),
        ),
    )


def best_value_rows(all_found: Sequence[BestValue]) -> list[tuple[str, ...]]:
    """Word a row for each variant and stack, under BEST_VALUE_HEADINGS."""
    names = wording.varying(found.best for found in all_found)
    return [_best_value_row(found, names - {*found.swept}) for found in all_found]


def _best_value_row(found: BestValue, names: Collection[str]) -> tuple[str, ...]:
    def values(outcome: Outcome) -> str:
        swept = (name for name in found.swept if name in outcome.chosen)
        return " ".join(wording.place_on(outcome, name) for name in swept)

    def against(other: Outcome, ratio: Estimate) -> str:
        verdict = ratio.verdict()
        return f"{verdict} {_PREPOSITIONS[verdict]} {values(other)}, {wording.bounded(ratio)}"

    best = found.best
    assert best.seconds
    case = f"{best.case.pattern}/{wording.contender(best, ())}", wording.setting(best, names)
    remark = "" if found.has_effect else " (no clear effect)"
    return (
        ", ".join(filter(None, case)),
        f"{values(best)}, {wording.duration(best.seconds.value)}{remark}",
        against(found.second, found.over_second),
        against(found.worst, found.over_worst),
    )


def time_grid(contest: Contest) -> list[list[str]]:
    """Lay out an unranked contest's times: a row of stacks, then a row for each variant."""
    cells = {}
    for outcome in (standing.outcome for standing in contest.standings):
        text = wording.duration(outcome.seconds.value) if outcome.seconds else outcome.case.status
        cells[wording.variant(outcome), outcome.case.stack] = text
    stacks = sorted({stack for _, stack in cells})
    variants = dict.fromkeys(variant for variant, _ in cells)
    example = contest.example
    return [
        [f"{example.case.pattern}, {wording.setting(example)}", *stacks],
        *([name, *(cells.get((name, stack), "") for stack in stacks)] for name in variants),
    ]
