"""The choice of stacks, under the names by which release 0.1.0 offers it to programs."""

from collections.abc import Callable, Collection, Sequence

from pgasbench.launch.choice import Choice as Survey
from pgasbench.launch.choice import choose
from pgasbench.launch.probe import PUT_SIGNAL_VARIABLE, Usable
from pgasbench.stacks.config import Site
from pgasbench.stacks.discovery import runtimes_of
from pgasbench.stacks.runtimes import RUNTIMES
from pgasbench.stacks.stack import PUT_SIGNAL
from pgasbench.study.cases import Planner

__all__ = ["PUT_SIGNAL", "PUT_SIGNAL_VARIABLE", "Survey", "Usable", "runtimes_of", "survey"]


def survey(
    planner: Planner,
    names: Sequence[str] = (),
    runtimes: Collection[str] = RUNTIMES,
    *,
    offline: bool = False,
    say: Callable[[str], None] = lambda message: None,
    **options: bool,
) -> Survey:
    return choose(planner, Site(None, offline, say), names, runtimes, **options)
