"""Read the runs that a user names: single ones, folders of them, or a submission's jobs."""

import gc
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from more_itertools import map_reduce

from pgasbench.base.errors import Refused
from pgasbench.results import submission
from pgasbench.results.records import Sample
from pgasbench.results.setup import differing, setup_of
from pgasbench.results.store import SAMPLES_FILE, Gap, Run, is_run, read_run


@contextmanager
def without_collector() -> Iterator[None]:
    """Pause the search for reference cycles: records have none, and a large run has millions."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def read_runs(folders: Sequence[Path]) -> list[Run]:
    return list(keep_setups_apart(_distinct(folders)))


def read_sides(first: Path, second: Path) -> tuple[list[Run], list[Run]]:
    """Read both sides of `compare`. A stack is numbered only if one side has several set-ups."""
    before, after = _distinct([first]), _distinct([second])
    mixed = {
        name
        for side in (before, after)
        for name, setups in _setups(side).items()
        if len(setups) > 1
    }
    both = list(keep_setups_apart([*before, *after], mixed))
    return both[: len(before)], both[len(before) :]


def read_history(folders: Sequence[Path], by_label: bool) -> list[list[Run]]:
    """Runs by their start, or with `by_label` as given and pooled. A submission counts as one."""

    def point(run: Run) -> object:
        return run.info.label if by_label and run.info.label else submission.whole_of(run)

    runs = _distinct(folders)
    if not by_label:
        runs.sort(key=lambda run: run.info.started)
    return [list(keep_setups_apart(group)) for group in map_reduce(runs, point).values()]


def keep_setups_apart(runs: Sequence[Run], only: Collection[str] | None = None) -> Iterator[Run]:
    """Number the stacks that share a name but not a set-up, so that their times are not pooled."""
    setups = _setups(runs)
    for run in runs:
        names, warnings = {}, []
        for name, (own,) in _setups([run]).items():
            index = setups[name].index(own)
            if index > 0 and (only is None or name in only):
                names[name] = f"{name} #{index + 1}"
                parts = ", ".join(differing(setups[name][0], own))
                warnings.append(
                    f"{names[name]} differs from {name} in its {parts}, and is kept apart."
                )
        stacks = (stack.but(name=names.get(stack.name, stack.name)) for stack in run.info.stacks)
        diagnoses = (d.but(stack=names.get(d.stack, d.stack)) for d in run.info.diagnoses)
        info = run.info.but(stacks=tuple(stacks), diagnoses=tuple(diagnoses))
        samples, primitives = _renamed(run.samples, names), _renamed(run.primitives, names)
        yield Run(run.folder, info, samples, (*run.warnings, *warnings), primitives, run.gaps)


def _renamed(samples: Sequence[Sample], names: Mapping[str, str]) -> tuple[Sample, ...]:
    return tuple(
        sample.but(stack=names[sample.stack], renamed_from=sample.own_stack)
        if sample.stack in names
        else sample
        for sample in samples
    )


def _setups(runs: Sequence[Run]) -> dict[str, list[dict[str, str]]]:
    """For each stack that has samples, its different set-ups in order."""
    found: dict[str, list[dict[str, str]]] = defaultdict(list)
    for run in runs:
        used = {sample.stack for sample in run.samples}
        for stack in (stack for stack in run.info.stacks if stack.name in used):
            if (setup := setup_of(run.info, stack)) not in found[stack.name]:
                found[stack.name].append(setup)
    return found


def _distinct(folders: Sequence[Path]) -> list[Run]:
    """Read each run once: counting its launches twice would narrow the intervals falsely."""
    if not folders:
        raise Refused("No run to report on. Name a folder that `pgasbench run` wrote.")
    runs: list[Run] = []
    for run in (run for folder in folders for run in _read_folder(folder)):
        if not any(_is_copy(run, other) for other in runs):
            runs = [*(other for other in runs if not _is_copy(other, run)), run]
    return runs


def _read_folder(folder: Path) -> list[Run]:
    if submission.is_submission(folder):
        return _read_jobs(folder)
    inside = [] if is_run(folder) else sorted(folder.glob("*/"))
    runs = [_read_folder(path) for path in inside if _holds_results(path)]
    return [run for found in runs for run in found] or [read_run(folder)]


def _holds_results(folder: Path) -> bool:
    """A damaged run counts, so that it is refused and not passed over."""
    return (
        is_run(folder) or submission.is_submission(folder) or os.path.lexists(folder / SAMPLES_FILE)
    )


def _is_copy(part: Run, whole: Run) -> bool:
    """Whether one run is the other, perhaps as it was before it was finished."""
    so_far = {key: getattr(whole.info, key) for key in ("spent_seconds", "stacks", "diagnoses")}
    study = part.info.study | {key: v for key, v in whole.info.study.items() if key == "budget"}
    return (
        part.info.but(**so_far | {"study": study}) == whole.info
        and part.info.stacks == whole.info.stacks[: len(part.info.stacks)]
        and part.samples == whole.samples[: len(part.samples)]
    )


def _read_jobs(folder: Path) -> list[Run]:
    """Each job stays a run, since ratios pair within runs only."""
    runs, gaps = [], []
    for job in submission.load(folder).jobs:
        run = submission.run_of(job, folder)
        if run is None:
            gaps.append(f"The job {job.name} has stored nothing yet.")
            continue
        runs.append(run)
        if len(run.samples) < (due := job.samples_due(run)):
            gaps.append(f"The job {job.name} has {len(run.samples)} of its {due} samples.")
    if not runs:
        raise Refused(f"No job in {folder} has stored anything yet. `pgasbench status` shows why.")
    whole = (Gap(" ".join(gaps), "resubmit", folder),) if gaps else ()
    return [replace(run, gaps=whole) for run in runs]
