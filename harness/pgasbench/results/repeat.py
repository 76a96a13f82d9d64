"""The command lines that go on from a run: to check one case again, or to finish it."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pgasbench.base.files import csv_record
from pgasbench.results.inputs import INPUTS_FOLDER, VARIANTS_FOLDER, is_content_hash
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
    options = [
        *dict.fromkeys(("--variant", sample.variant) for sample in samples),
        *dict.fromkeys(("--stack", sample.own_stack) for sample in samples),
        ("--ranks", first.ranks),
        ("--nodes", first.asked_nodes),
        ("--ppn", first.layout.ppn if first.asked_nodes else None),
        ("--hosts", ",".join(hosts) or None),
        ("--platform", _platform(study.get("platform"), run)),
        ("--memory", f"{memory / 1e9:g}GB" if isinstance(memory, float) else None),
        ("--bind", study.get("bind") or None),
        *_assignments(samples, run),
        *more,
    ]
    words = ["pgasbench", "run", first.pattern]
    for option, value in options:
        if value is not None:
            words += [option, str(value)]
    return shlex.join([*words, *input_options(study, run)])


def input_options(study: Mapping[str, object], run: str) -> list[str]:
    """The words that name a run's copies of the input files that no parameter names."""
    return ["--variants-from", f"{run}/{VARIANTS_FOLDER}"] if study.get("variants_from") else []


def set_options(parameters: Mapping[str, Value], run: str = "") -> list[str]:
    """The words that give these parameters their values."""
    return [f"--set={name}={_as_typed(value, run)}" for name, value in parameters.items()]


def _as_typed(value: Value, run: str) -> Value:
    """A file is named by the run's copy. Without a run, its hash finds it in the cache."""
    return f"{run}/{INPUTS_FOLDER}/{value}" if run and is_content_hash(value) else value


def _assignments(samples: Sequence[Sample], run: str) -> Iterator[tuple[str, str]]:
    """A --set or an --env for each chosen parameter, with all the values that it has."""
    sweeps: dict[str, list[Value]] = {}
    for sample in samples:
        for name, value in sample.parameters.items():
            if name not in sample.derived:
                sweeps.setdefault(name, []).append(_as_typed(value, run))
    for name, values in sweeps.items():
        listed = csv_record(dict.fromkeys(values)).removesuffix("\r\n")
        yield "--env" if is_variable(name) else "--set", f"{name}={listed}"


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
