"""The table of a sweep's best values, for the terminal and the page."""

from collections.abc import Sequence

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.questions import declarations
from pgasbench.analysis.recommendation import BestValue
from pgasbench.analysis.statistics import Estimate

HEADINGS = ("Case", "Best value", "Against the next best", "Against the worst")
LINKS = {"equal": "to", "undecided": "against"}


def rows(found: Sequence[BestValue]) -> list[tuple[str, ...]]:
    """Word a row for each variant and stack, under HEADINGS."""
    names = wording.varying(each.best for each in found)
    return [_row(each, names - {*each.swept}) for each in found]


def is_asked(found: BestValue) -> bool:
    """Whether a question has already set the only two values against each other."""
    pair = {
        f"{x.case.variant}:{_values(x, found)}" for x in (found.best, found.second, found.worst)
    }
    return any(pair == {x.a, x.b} for x in declarations(found.best.case.pattern).questions)


def _row(found: BestValue, names: set[str]) -> tuple[str, ...]:
    def against(other: Outcome, ratio: Estimate) -> str:
        word = ratio.verdict()
        return f"{word} {LINKS.get(word, 'than')} {_values(other, found)}, {wording.bounded(ratio)}"

    best = found.best
    assert best.seconds
    case = f"{best.case.pattern}/{wording.contender(best, ())}", wording.setting(best, names)
    return (
        ", ".join(filter(None, case)),
        f"{_values(best, found)}, {wording.duration(best.seconds.value)}"
        + " (no clear effect)" * (found.over_worst.verdict() != "faster"),
        against(found.second, found.over_second),
        against(found.worst, found.over_worst),
    )


def _values(outcome: Outcome, found: BestValue) -> str:
    return " ".join(
        wording.place_on(outcome, name) for name in found.swept if name in outcome.chosen
    )
