"""Verdicts as JUnit XML, which a site's CI can show."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from pgasbench.base.errors import Refused
from pgasbench.results.outputs import is_stream, write_output

SIGNATURE = '<testsuite [^>]*name="(pgasbench [a-z]+)?"'
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Check(NamedTuple):
    group: str
    name: str
    result: Literal["passed", "failure", "error"]
    """An error is a check that could not tell."""
    message: str


@contextmanager
def reporting(path: Path | None, command: str) -> Iterator[Callable[[Sequence[Check]], None]]:
    """Yields what writes the checks. Until then the file holds an error, whatever ends the work."""

    def write(checks: Sequence[Check]) -> None:
        if path:
            text = _document(f"pgasbench {command}", checks)
            write_output(path, text, SIGNATURE, "Name another file with --junit.")

    def write_error(message: str) -> None:
        write([Check(command, "the check came to its end", "error", message)])

    if path and not is_stream(path):
        write_error("It was stopped before it had a result.")
    try:
        yield write
    except Refused as refusal:
        write_error(str(refusal))
        raise


def _document(suite: str, checks: Sequence[Check]) -> str:
    counts = Counter(check.result for check in checks)
    totals = {
        "tests": len(checks),
        "failures": counts["failure"],
        "errors": counts["error"],
        "skipped": 0,
    }
    root = ElementTree.Element("testsuites")
    parent = ElementTree.SubElement(
        root, "testsuite", {k: str(n) for k, n in totals.items()}, name=suite
    )
    for check in checks:
        case = ElementTree.SubElement(parent, "testcase", classname=check.group, name=check.name)
        if check.result != "passed":
            ElementTree.SubElement(case, check.result, message=check.message)
        ElementTree.SubElement(case, "system-out").text = check.message
    ElementTree.indent(root)
    text = _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
