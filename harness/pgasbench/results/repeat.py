"""The command lines that go on from a run: to check one case again, or to finish it."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from pgasbench.results.platform import find_platform, shipped
from pgasbench.results.records import Sample


def repeat_line(
    sample: Sample, study: Mapping[str, object], hosts: Sequence[str] = (), run: str = "DIR"
) -> str:
    """The form that a run stores, which holds no absolute path. `study` is as in run.json."""
    memory = study.get("memory")
    options = [
        ("--variant", sample.variant),
        ("--stack", sample.stack),
        ("--ranks", sample.ranks),
        ("--nodes", sample.asked_nodes),
        ("--ppn", sample.asked_nodes and sample.layout.ppn),
        ("--hosts", ",".join(hosts) or None),
        ("--platform", _platform(study.get("platform"), run)),
        ("--memory", f"{memory / 1e9:g}GB" if isinstance(memory, float) else None),
        ("--bind", study.get("bind") or None),
        *(
            ("--set", f"{name}={value}")
            for name, value in sample.parameters.items()
            if name not in sample.derived
        ),
        ("--seed", study.get("seed")),
        ("--timeout", study.get("timeout")),
    ]
    words = [str(word) for option in options if option[1] is not None for word in option]
    return shlex.join(["pgasbench", "run", sample.pattern, *words, "--check-only"])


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
