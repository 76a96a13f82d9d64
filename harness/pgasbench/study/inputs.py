"""Take a study's input files into the cache, and copy them from there to runs and launches.

A composed study refers only to the cache, so a later edit of the user's files reaches no run.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from pgasbench.base.errors import Refused, refusing
from pgasbench.base.files import PRIVATE, replace_bytes, writing_to_cache
from pgasbench.base.paths import cache_root
from pgasbench.results.inputs import (
    INPUTS_FOLDER,
    NO_FILE,
    VARIANTS_FOLDER,
    changed_inputs,
    content_hash,
    is_content_hash,
)
from pgasbench.results.records import Resolved
from pgasbench.stacks.own_variants import read_variant_files
from pgasbench.study.study import Study

MOST_MIB = 64


def locate(value: str, folder: Path) -> str:
    """A file parameter's value from a study in this folder, in a form that holds in any folder."""
    if value == NO_FILE:
        return value
    if not is_content_hash(value):
        return str(folder / value)
    copy = folder / INPUTS_FOLDER / value
    return str(copy) if copy.exists() else value


def take_in(parameter: str, value: str, names: dict[str, str]) -> str:
    """Cache the file that a parameter names, add its name to `names`, and return its hash."""
    if value == NO_FILE or (is_content_hash(value) and _cached(value).is_file()):
        return value
    if not os.path.isfile(value):  # noqa: PTH113 (Path's raises for a closed folder)
        raise Refused(
            f"{parameter}={value} is no file. Give {NO_FILE}, or a file's path that has no comma."
        )
    with refusing(f"read {value}"), Path(value).open("rb") as file:
        content = file.read((MOST_MIB << 20) + 1)
    if len(content) > MOST_MIB << 20:
        raise Refused(f"{parameter}={value}: the file is above {MOST_MIB} MiB. Give a smaller one.")
    key = _cache(content)
    if Path(value).name != key:  # a run's copy has its hash for a name
        names.setdefault(key, Path(value).name)
    return key


def inputs_of(study: Study) -> dict[str, str]:
    """The hash of each input file of a composed study, by the name of its copy in a run."""
    values = [value for group in study.cases for sweep in group.set.values() for value in sweep]
    hashes = {f"{INPUTS_FOLDER}/{value}": value for value in values if is_content_hash(value)}
    if study.variants_from:
        for name, content in read_variant_files(Path(study.variants_from)).items():
            hashes[f"{VARIANTS_FOLDER}/{name}"] = _cache(content)
    return hashes


def beside_its_inputs(study: Study) -> Study:
    """The study to store in a folder that has the copies."""
    return study.but(variants_from=VARIANTS_FOLDER) if study.variants_from else study


def require_room_for_inputs(study: Study, run: Path) -> None:
    """Refuse a folder in which a copy would replace a file, or be mixed with other variants."""
    hashes = inputs_of(study)
    in_the_way = [run / name for name in changed_inputs(hashes, run) if (run / name).exists()]
    folders = {run / Path(name).parts[0] for name in hashes}
    in_the_way += [folder for folder in folders if folder.exists() and not folder.is_dir()]
    if study.variants_from:
        present = read_variant_files(run / VARIANTS_FOLDER)
        if any(f"{VARIANTS_FOLDER}/{name}" not in hashes for name in present):
            in_the_way.append(run / VARIANTS_FOLDER)
    if in_the_way:
        raise Refused(
            f"{in_the_way[0]} is in the way of the run's copy. Name another folder with --out."
        )


def copy_inputs(hashes: Mapping[str, str], run: Path) -> None:
    with refusing(f"copy the input files to {run}", "Name another folder with --out."):
        for name in changed_inputs(hashes, run):
            (run / name).parent.mkdir(parents=True, exist_ok=True)
            replace_bytes(run / name, _cached(hashes[name]).read_bytes())


def contents_for(cases: Iterable[Resolved]) -> dict[str, bytes]:
    """The files that these cases' parameters name, by the names under which ranks open them."""
    values = {str(value) for case in cases for value in case.parameters.values()}
    named = {value for value in values if is_content_hash(value)}
    with refusing(f"read an input file in {cache_root()}", "Give the command again."):
        return {name: _cached(name).read_bytes() for name in named}


def _cache(content: bytes) -> str:
    name = content_hash(content)
    with writing_to_cache():
        if not _cached(name).is_file():
            _cached(name).parent.mkdir(parents=True, exist_ok=True)
            replace_bytes(_cached(name), content, PRIVATE)
    return name


def _cached(name: str) -> Path:
    return cache_root() / INPUTS_FOLDER / name
