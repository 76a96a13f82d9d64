"""The back end of the toy runtime."""

from pathlib import Path

from pgasbench.base.shell import Shell
from pgasbench.stacks.runtimes import Library
from pgasbench.stacks.stack import Stack


class Toy(Library):
    runtime, common_wrapper, names = "toy", "toycc", ("toy",)

    def stacks(self, wrapper: Path, shell: Shell) -> list[Stack]:
        return [self.stack(wrapper, "hydra")]
