"""SimGrid's SMPI, which runs the MPI kernels on a modelled machine."""

from pathlib import Path

from pgasbench.base.shell import Shell
from pgasbench.results.records import Mark
from pgasbench.stacks.runtimes import Library, version_in
from pgasbench.stacks.stack import Stack

SIMGRID = "simgrid"


class SimGrid(Library):
    runtime, implementation, wrappers = "mpi", "SimGrid SMPI", ("smpicxx",)
    names, order, standard, simulates = (SIMGRID,), 0, False, True
    missing = (
        "No smpicxx is on PATH. Install libsimgrid-dev, or SimGrid as https://simgrid.org "
        "describes."
    )

    def stacks(self, wrapper: Path, shell: Shell) -> list[Stack] | None:
        if wrapper.name not in self.wrappers:
            return None
        version = version_in(shell.ask(wrapper, "--version"))
        return [self.stack(wrapper, "smpirun", version=version, marks=(Mark.SIMULATED,))]
