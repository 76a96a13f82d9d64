"""Convert between a rank's share of a paper's problem and the settings for a number of ranks."""

import re

from pgasbench.figures.catalog import Experiment, RankShare, Settings

_RANKS_TERM = re.compile(r"(\d*)R(?:/(\d+))?")
"""R, 4R or R/2 in a share's setting, with its factor and divisor."""


def settings_of(share: RankShare, ranks: int) -> Settings | None:
    """The settings that give each of these ranks the share.

    None if the problem cannot be divided among them, or if they are more than the paper had.
    """

    def evaluate(term: re.Match[str]) -> str:
        factor, divisor = int(term[1] or 1), int(term[2] or 1)
        return str(factor * ranks // divisor)

    if not 2 <= ranks <= share.counts[1]:
        return None
    settings = dict(share.set)
    for name in rank_dependent(share):
        text = str(settings[name])
        if any(ranks % int(divisor or 1) for _, divisor in _RANKS_TERM.findall(text)):
            return None
        text = _RANKS_TERM.sub(evaluate, text)
        settings[name] = int(text) if text.isdecimal() else text
    return settings


def rank_dependent(share: RankShare) -> set[str]:
    """The names of the share's settings that change with the number of ranks."""
    return {name for name, value in share.set.items() if _RANKS_TERM.search(str(value))}


def share_of(experiment: Experiment, coordinates: Settings) -> RankShare | None:
    """The share that a case with these coordinates has, whichever run it is from."""
    problem = experiment.share
    if problem is None:
        return None
    for share in problem.shares:
        settings = settings_of(share, int(coordinates["ranks"]))
        if settings and (problem.set | settings).items() <= coordinates.items():
            return share
    return None
