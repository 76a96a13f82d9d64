"""A rank's share of a paper's problem, as settings for the ranks at hand and back."""

import re

from pgasbench.figures.catalog import Experiment, Settings, Share

_PER_RANK = re.compile(r"(\d*)R(?:/(\d+))?")


def settings_of(share: Share, ranks: int) -> Settings | None:
    """None where so many ranks cannot hold it, or are more than the paper had."""
    if not 2 <= ranks <= share.counts[1]:
        return None
    settings = dict(share.set)
    for name in following_ranks(share):
        text = str(settings[name])
        if any(ranks % int(divisor or 1) for _, divisor in _PER_RANK.findall(text)):
            return None
        text = _PER_RANK.sub(lambda m: str(int(m[1] or 1) * ranks // int(m[2] or 1)), text)
        settings[name] = int(text) if text.isdecimal() else text
    return settings


def following_ranks(share: Share) -> set[str]:
    return {name for name, value in share.set.items() if _PER_RANK.search(str(value))}


def share_of(experiment: Experiment, coordinates: Settings) -> Share | None:
    """The share that a case of any run has."""
    problem = experiment.share
    for share in problem.shares if problem else ():
        settings = settings_of(share, int(coordinates["ranks"]))
        if problem and settings and (problem.set | settings).items() <= coordinates.items():
            return share
    return None
