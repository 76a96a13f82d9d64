"""Start ranks in a folder of their own, under supervision: our binaries, lessons and peers."""

import os
import shutil
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pgasbench.base.errors import Refused, refusing
from pgasbench.base.paths import cache_folder
from pgasbench.base.process import Supervised
from pgasbench.launch.loaded import loader_paths
from pgasbench.stacks.job import Job, LaunchLine
from pgasbench.stacks.launch_line import foreign_line
from pgasbench.stacks.redact import Redactor
from pgasbench.stacks.runtimes import RIVAL_HEAP_VARIABLES
from pgasbench.stacks.stack import Stack

RECORDS_FILE = "records"
"""Where ranks append records, in the folder where they start. The strict layer knows the name."""
OUTPUT_FILE = "output"
"""In the same folder, for a program that redirects what it prints."""
MOST_OUTPUT_MIB = 16


class NoLauncher(Refused):
    """The launcher's program cannot be started."""


def environment_for(line: LaunchLine) -> dict[str, str]:
    """The user's environment, overridden by the line's own variables."""
    dropped = {*RIVAL_HEAP_VARIABLES, *line.unset}
    variables = os.environ | loader_paths()
    inherited = {name: text for name, text in variables.items() if name not in dropped}
    return inherited | dict(line.environment)


def _scratch(token: str) -> Path:
    return cache_folder() / "launches" / Path(token).name


def start(
    line: LaunchLine, token: str, program: Path, name: str, files: Mapping[str, str]
) -> Supervised:
    """Start a launch in a new folder that holds `files`, and the program under `name`.

    The folder is in the cache, which all nodes see. Launchers differ in how they quote, so the
    ranks are given only plain, relative names. `token` is an argument unique to this launch.
    """
    scratch = _scratch(token)
    records = scratch / RECORDS_FILE
    fix = "Make room there, or set PGASBENCH_CACHE to a folder that all nodes see."
    with refusing(f"prepare a launch in {scratch.parent}", fix):
        try:
            scratch.mkdir(parents=True)
            (scratch / name).symlink_to(program)
            records.touch()
            for file, text in files.items():
                (scratch / file).parent.mkdir(exist_ok=True)
                (scratch / file).write_bytes(os.fsencode(text))
        except OSError:
            shutil.rmtree(scratch, ignore_errors=True)
            raise
    try:
        environment = environment_for(line)
        return Supervised(
            line.command, environment, scratch, token, disposable=True, records=records
        )
    except OSError as error:
        raise NoLauncher(
            f"cannot start the launcher {line.command[0]}: {error.strerror}. "
            "See `pgasbench doctor`."
        ) from error


def run_foreign(
    stack: Stack,
    job: Job,
    command: Sequence[str],
    seconds: float,
    on_line: Callable[[str], None],
    prefix: Sequence[str] = (),
    files: Mapping[str, str] | None = None,
    on_end: Callable[[Path], None] = lambda folder: None,
) -> tuple[str, Supervised]:
    """Run a program that knows nothing of cases. Returns its launch line and how it ended.

    It starts in a folder with these files. `on_end` may read the folder before it is removed.
    """
    program, token = Path(command[0]), f"./program-{uuid.uuid4().hex}"
    line = foreign_line(stack, job, [*prefix, token, *command[1:]])
    with start(line, token, program, token, files or {}) as process:
        process.allow(seconds)
        process.allow_output(MOST_OUTPUT_MIB << 20, _scratch(token) / OUTPUT_FILE)
        for text in process.lines():
            on_line(text)
        on_end(_scratch(token))
    return Redactor([stack]).line(line).replace(token, f"./{program.name}"), process
