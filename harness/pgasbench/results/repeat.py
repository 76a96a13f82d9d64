"""The command lines that go on from a run: to check one case again, or to finish it."""

import re
import shlex
from collections.abc import Mapping, Sequence
from operator import itemgetter
from pathlib import Path

from more_itertools import map_reduce

from pgasbench.base.files import csv_record
from pgasbench.results.platform import find_platform, shipped
from pgasbench.results.records import Sample, Value, is_variable


def repeat_line(
    sample: Sample, study: Mapping[str, object], hosts: Sequence[str] = (), run: str = "DIR"
) -> str:
    """The form that a run stores, which holds no absolute path. `study` is as in run.json."""
    more = [("--seed", study.get("seed")), ("--timeout", study.get("timeout"))]
    return f"{run_line([sample], study, hosts, run, more)} --check-only"


def run_line(
    samples: Sequence[Sample],
    study: Mapping[str, object],
    hosts: Sequence[str],
    run: str,
    more: Sequence[tuple[str, object]],
) -> str:
    """The command that runs these cases, which share a pattern and a layout."""
    first, memory = samples[0], study.get("memory")
    chosen = (item for each in samples for item in each.key.chosen)
    values = map_reduce(chosen, itemgetter(0), itemgetter(1), _listed)
    names = dict.fromkeys(name for each in samples for name in each.parameters if name in values)
    options = [
        *dict.fromkeys(("--variant", each.variant) for each in samples),
        *dict.fromkeys(("--stack", unnumbered(each.stack)) for each in samples),
        ("--ranks", first.ranks),
        ("--nodes", first.asked_nodes),
        ("--ppn", first.asked_nodes and first.layout.ppn),
        ("--hosts", ",".join(hosts) or None),
        ("--platform", _platform(study.get("platform"), run)),
        ("--memory", f"{memory / 1e9:g}GB" if isinstance(memory, float) else None),
        ("--bind", study.get("bind") or None),
        *(("--env" if is_variable(name) else "--set", f"{name}={values[name]}") for name in names),
        *more,
    ]
    words = [str(word) for option in options if option[1] is not None for word in option]
    return shlex.join(["pgasbench", "run", first.pattern, *words])


def unnumbered(stack: str) -> str:
    """A stack's own name, without the number that merging runs may have given it."""
    return re.sub(r" #\d+$", "", stack)


def _listed(values: Sequence[Value]) -> str:
    return csv_record(dict.fromkeys(values)).removesuffix("\r\n")


def _platform(stored: object, run: str) -> str | None:
    """Its name if it ships with pgasbench, or else the run, which holds it."""
    if not stored:
        return None
    return next(
        (name for name in shipped() if find_platform(name).model_dump(mode="json") == stored), run
    )


def with_config(line: str, config: Path | None, *, stored: bool = False) -> str:
    """Name the chosen stack file. A stored line does so only by a path below this folder."""
    if not config or "--config" in shlex.split(line):
        return line
    if stored and not config.is_relative_to(Path.cwd()):
        return line
    path = config.relative_to(Path.cwd()) if stored else config
    return f"{line} --config {shlex.quote(str(path))}"


def resume_line(folder: Path, config: Path | None) -> str:
    return with_config(f"pgasbench resume {shlex.quote(str(folder))}", config)
