"""A user's own command, for any other launcher. {program} is a word by itself."""

import re
from collections.abc import Mapping, Sequence

from pgasbench.stacks.job import Job
from pgasbench.stacks.launchers import Launcher, Told
from pgasbench.stacks.stack import Stack

PLACEHOLDERS = ("ranks", "nodes", "ppn", "hosts", "hostfile", "program")


class Template(Launcher):
    kind = "template"

    def tell(self, stack: Stack, job: Job, needed: Mapping[str, str]) -> Told:
        return Told([], carried=needed)

    def command(
        self, stack: Stack, job: Job, options: Sequence[str], program: Sequence[str]
    ) -> list[str]:
        hosts = ",".join(job.hosts) or "localhost"
        given = (job.ranks, job.nodes, job.ppn, hosts, job.hostfile)
        values = {name: str(value) for name, value in zip(PLACEHOLDERS, given, strict=False)}
        command: list[str] = []
        for part in stack.launcher_template:
            if part == "{program}":
                command += [*stack.launcher_arguments, *program]
            else:
                command.append(re.sub(r"\{(\w+)\}", lambda m: values.get(m[1], m[0]), part))
        return command

    def reads_hostfile(self, job: Job) -> bool:
        return True

    def places_each_rank(self, stack: Stack) -> bool:
        return any("{hostfile}" in part for part in stack.launcher_template)
