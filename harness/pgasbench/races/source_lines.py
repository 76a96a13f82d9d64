"""Turn the addresses in the strict layer's records into files and lines."""

import re
import shutil
from functools import lru_cache
from pathlib import Path

from pgasbench.base.process import run_program
from pgasbench.races.records import Call

# The program's own files are compiled by names that start with "./".
OWN_LINE = re.compile(r"(?:^|/)\./(?!(?:strict|support)/\S+\.hpp:)(.+?:[1-9]\d*)", re.MULTILINE)
IN_HEADER = re.compile(r"\.h\w*:\d+$")


def describe_call(call: Call, program: Path) -> str:
    """Such as "MPI_Put at ring.c:9"."""
    lines = lines_of(call, program)
    return f"{call.name} at {' from '.join(lines)}" if lines else call.name


@lru_cache(4096)
def lines_of(call: Call, program: Path) -> tuple[str, ...]:
    """The call's FILE:LINE. If that is in a header, also the source's line that led to it."""
    if not call.frames or not shutil.which("addr2line"):
        return ()
    answer = run_program(["addr2line", "-i", "-e", program, *map(hex, call.frames)])
    lines = OWN_LINE.findall(answer.stdout)
    outer = [line for line in lines if not IN_HEADER.search(line)][:1]
    return tuple(dict.fromkeys([*lines[:1], *outer]))
