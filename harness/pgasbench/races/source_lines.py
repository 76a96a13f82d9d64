"""Turn the addresses in the strict layer's findings into files and lines."""

import re
import shutil
from functools import lru_cache
from pathlib import Path

from pgasbench.base.process import run_program

ADDRESSES = re.compile(r" at <([0-9a-f ]+)>")
# The program's own files are compiled by names that start with "./".
OWN_LINE = re.compile(r"(?:^|/)\./(?!(?:strict|support)/\S+\.hpp:)(.+?:[1-9]\d*)", re.MULTILINE)
IN_HEADER = re.compile(r"\.h\w*:\d+$")


def with_lines(text: str, program: Path) -> str:
    """A call in a header is named with the line of the source file that led to it."""

    def place(found: re.Match[str]) -> str:
        lines = _own_lines(found[1], program)
        return f" at {' from '.join(lines)}" if lines else ""

    return ADDRESSES.sub(place, text)


def lines_in(text: str, program: Path) -> tuple[str, ...]:
    lines = (line for each in ADDRESSES.findall(text) for line in _own_lines(each, program))
    return tuple(dict.fromkeys(lines))


@lru_cache(4096)
def _own_lines(addresses: str, program: Path) -> tuple[str, ...]:
    if not shutil.which("addr2line"):
        return ()
    answer = run_program(["addr2line", "-i", "-e", program, *addresses.split()])
    lines = OWN_LINE.findall(answer.stdout)
    outer = [line for line in lines if not IN_HEADER.search(line)][:1]
    return tuple(dict.fromkeys([*lines[:1], *outer]))
