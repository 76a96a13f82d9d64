"""The script of a job. It runs alike whether or not the scheduler passes the environment on."""

import os
import re
import shlex
import sys
from pathlib import Path

from pgasbench.base.paths import cache_root
from pgasbench.results.store import INFO_FILE
from pgasbench.results.submission import BatchJob
from pgasbench.stacks.redact import is_secret
from pgasbench.stacks.runtimes import BUILD_VARIABLES, TUNING_PREFIXES

DECIDING = {"CXX", "CXXFLAGS", "PGASBENCH_CONFIG", *BUILD_VARIABLES}
"""One that the submitting shell lacks must not come from a later shell either."""
# What environment modules set, and their own records.
OF_MODULES = re.compile(
    r"\w*PATH|\w+_(DIR|ROOT|HOME|PREFIX)|EB(ROOT|VERSION)\w+|LD_\w+"
    r"|(CRAY|PE_|OMP_|PGASBENCH_|_*LMOD_|_*MODULE|_ModuleTable|_LMFILES_)\w*",
    re.ASCII,
)
OF_THE_SESSION = re.compile(r"(SLURM|SBATCH|PBS|FLUX|SGE|LSB|LSF)_.*|XDG_RUNTIME_DIR")


def job_script(job: BatchJob, folder: Path, config: Path | None) -> str:
    """Starts the job's run, or finishes it if the job is sent or queued again."""
    folder = folder.absolute()
    out = folder / job.name
    program = [sys.executable, "-m", "pgasbench"]
    named = ["--config", str(config.absolute())] if config else []
    run = ["run", f"{out}.toml", "--nodes", str(job.nodes), "--out", str(out)]
    carried = _carried()
    lines = [
        "#!/bin/bash",
        f"exec >>{shlex.quote(f'{out}.log')} 2>&1",
        f"cd {shlex.quote(str(Path.cwd()))} || exit",
        f"unset {' '.join(sorted(DECIDING - carried.keys()))}",
        *(f"export {name}={shlex.quote(value)}" for name, value in sorted(carried.items())),
        "# exec, so that the signal before the time limit reaches pgasbench and not this shell.",
        f"if [ -e {shlex.quote(str(out / INFO_FILE))} ]; then",
        f"  exec {shlex.join([*program, 'resume', str(out), *named])}",
        "fi",
        f"exec {shlex.join([*program, *run, '--offline', *named])}",
    ]
    return "\n".join(lines) + "\n"


def _carried() -> dict[str, str]:
    """The variables that find the stacks, build them or tune them. No secret is among them."""

    def matters(name: str) -> bool:
        known = name in DECIDING or name.startswith(TUNING_PREFIXES) or OF_MODULES.fullmatch(name)
        barred = is_secret(name, os.environ[name]) or OF_THE_SESSION.fullmatch(name)
        return bool(known) and not barred and name.isidentifier()

    carried = {name: value for name, value in os.environ.items() if matters(name)}
    return carried | {"PGASBENCH_CACHE": str(cache_root())}
