"""The script of a job. It runs alike whether or not the scheduler passes the environment on."""

import os
import re
import shlex
import sys
from pathlib import Path

from pgasbench.base.errors import notice
from pgasbench.base.paths import cache_root
from pgasbench.results.store import INFO_FILE
from pgasbench.results.submission import BatchJob
from pgasbench.stacks.harmless import looks_secret
from pgasbench.stacks.redact import LOCAL_VARIABLES
from pgasbench.stacks.runtimes import BUILD_VARIABLES, TUNING_PREFIXES

DECIDING = {"CXX", "CXXFLAGS", "PGASBENCH_CONFIG", *BUILD_VARIABLES}
"""One that the submitting shell lacks must not come from a later shell either."""
# What environment modules set, and their own records.
OF_MODULES = re.compile(
    r"\w*PATH|\w+_(DIR|ROOT|HOME|PREFIX)|EB(ROOT|VERSION)\w+|LD_\w+"
    r"|(CRAY|PE_|[KO]MP_|PGASBENCH_|_*LMOD_|_*MODULE|_ModuleTable|_LMFILES_)\w*",
    re.ASCII,
)
OF_THE_SESSION = re.compile(r"(SLURM|SBATCH|PBS|FLUX|SGE|LSB|LSF)_.*|XDG_RUNTIME_DIR")


def job_script(job: BatchJob, folder: Path, config: Path) -> str:
    """Starts the job's run, or finishes it if the job is sent or queued again."""
    folder = folder.absolute()
    out = folder / job.name
    program = [sys.executable, "-m", "pgasbench"]
    named = ["--config", str(config.absolute())]
    run = ["run", f"{out}.toml", "--nodes", str(job.nodes), "--out", str(out)]
    carried = _carried()
    lines = [
        "#!/bin/bash",
        f"exec >>{shlex.quote(f'{out}.log')} 2>&1",
        f"cd {shlex.quote(str(Path.cwd()))} || exit",
        f"unset {' '.join(sorted(DECIDING - os.environ.keys()))}",
        *(f"export {name}={shlex.quote(value)}" for name, value in sorted(carried.items())),
        "# exec, so that the signal before the time limit reaches pgasbench and not this shell.",
        f"if [ -e {shlex.quote(str(out / INFO_FILE))} ]; then",
        f"  exec {shlex.join([*program, 'resume', str(out), *named])}",
        "fi",
        f"exec {shlex.join([*program, *run, '--offline', *named])}",
    ]
    return "\n".join(lines) + "\n"


def _carried() -> dict[str, str]:
    """The variables that find the stacks, build them or tune them, but for likely secrets."""

    def matters(name: str) -> bool:
        known = name in DECIDING or name.startswith(TUNING_PREFIXES) or OF_MODULES.fullmatch(name)
        return name in LOCAL_VARIABLES or bool(known and not OF_THE_SESSION.fullmatch(name))

    wanted = {name: value for name, value in os.environ.items() if matters(name)}
    carried = {k: x for k, x in wanted.items() if k.isidentifier() and not looks_secret(k, x)}
    if left_out := sorted(wanted.keys() - carried.keys()):
        notice(
            f"The jobs' scripts leave out {', '.join(left_out)}, which may hold secrets or have no "
            "name in bash. If the scheduler does not pass your environment on, export what the "
            "jobs need in the `setup` of a stack."
        )
    return carried | {"PGASBENCH_CACHE": str(cache_root())}
