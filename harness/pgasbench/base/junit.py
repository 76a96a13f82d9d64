"""Verdicts as JUnit XML, which a site's CI can show."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from pgasbench.base.errors import refusing

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Check(NamedTuple):
    group: str
    name: str
    result: Literal["passed", "failure", "skipped"]
    message: str


def require_writable(path: Path | None) -> None:
    """Refuse before the work is done, and leave no earlier result for the CI to find."""
    if path:
        write(path, "", [])


def write(path: Path, suite: str, checks: Sequence[Check]) -> None:
    counts = Counter(check.result for check in checks)
    totals = {
        "tests": len(checks),
        "failures": counts["failure"],
        "errors": 0,
        "skipped": counts["skipped"],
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
    with refusing(f"write {path}", "Name another file with --junit."):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n', encoding="utf-8")
