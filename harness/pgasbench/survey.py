"""The choice of stacks, under the names by which release 0.1.0 offers it to programs."""

from pgasbench.launch.choice import Survey, runtimes_of, survey
from pgasbench.launch.probe import PUT_SIGNAL_VARIABLE, Usable
from pgasbench.stacks.stack import PUT_SIGNAL

__all__ = ["PUT_SIGNAL", "PUT_SIGNAL_VARIABLE", "Survey", "Usable", "runtimes_of", "survey"]
