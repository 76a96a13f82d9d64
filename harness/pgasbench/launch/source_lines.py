"""Turn the addresses in the strict layer's findings into files and lines."""

import re
import shutil
from pathlib import Path

from pgasbench.base.process import run_program

ADDRESSES = re.compile(r" at <([0-9a-f ]+)>")
# The program's own files are compiled by names that start with "./".
OWN_LINE = re.compile(r"(?:^|/)\./(?!strict/)(.+?:[1-9]\d*)", re.MULTILINE)


def with_lines(text: str, program: Path) -> str:
    """A call in a header is named with the line of the source file that led to it."""

    def place(found: re.Match[str]) -> str:
        if not shutil.which("addr2line"):
            return ""
        answer = run_program(["addr2line", "-i", "-e", program, *found[1].split()])
        lines = OWN_LINE.findall(answer.stdout)
        outer = [line for line in lines if ".hpp:" not in line][:1]
        return f" at {' from '.join(dict.fromkeys([*lines[:1], *outer]))}" if lines else ""

    return ADDRESSES.sub(place, text)
