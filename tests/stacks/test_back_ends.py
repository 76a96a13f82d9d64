"""The architecture page's recipes for back ends and runtimes work on a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from pgasbench.base.files import locked
from pgasbench.base.paths import PACKAGE, cache_folder, cache_root, fingerprint, kernel_tree
from pgasbench.results.runtimes import RUNTIMES, UNKNOWN_COLOUR, runtime_colour, runtime_title
from pgasbench.stacks.build import SOURCE_FOLDERS, read_sources

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "architecture.md"
TOY = Path(__file__).with_name("toy")
PROGRAM = """
import json
from pgasbench.schedulers import allocation
from pgasbench.stacks.config import Site
from pgasbench.stacks.discovery import discover
from pgasbench.stacks.job import Job
from pgasbench.stacks.launch_line import launch_line, needs_allocation
from pgasbench.stacks.redact import tuning_variables

(stack,), granted = discover(Site()), allocation()
line = launch_line(stack, Job(4, "cpu", 64, nodes=2, hosts=granted.hosts), ["./x"])
told = stack.name, stack.version, str(line), needs_allocation(stack), granted.scheduler
print(json.dumps([*told, tuning_variables({"ACME_EAGER": "1", "HOME": "/"})]))
"""
USES_TOY = """
import json, os, subprocess
from pathlib import Path
from pgasbench.base.errors import Refused
from pgasbench.base.paths import kernel_tree
from pgasbench.results.runtimes import runtime_colour, runtime_title
from pgasbench.stacks.build import build, build_strict, kernel_hash
from pgasbench.stacks.config import Entry, Site
from pgasbench.stacks.discovery import discover
from pgasbench.stacks.own_variants import lay_over
from pgasbench.study.cases import Planner
from pgasbench.timelines.effort import variant_sources

(stack,) = (stack for stack in discover(Site(Path(os.devnull))) if stack.runtime == "toy")
planner, source = Planner.load(), kernel_tree() / "toy/rate/put.toy"
found = {
    "look": [runtime_title("toy"), runtime_colour("toy")],
    "stack file": Entry(runtime="Toy Language").runtime,
    "catalog": [v.name for v in planner.pattern("rate").variants if "toy" in v.runtimes],
    "lines": variant_sources(kernel_tree(), "rate", "put")[2].source.lines,
    "own": sorted(lay_over(Path("mine"), planner.patterns).variants),
    "output": subprocess.check_output([build(stack)], text=True),
}
before = kernel_hash()
source.write_text("echo edited")
found["hash changed"] = kernel_hash() != before
found["edited output"] = subprocess.check_output([build(stack)], text=True)
try:
    build_strict(stack)
except Refused as refusal:
    found["verify"] = str(refusal)
print(json.dumps(found))
"""


@pytest.fixture
def checkout(tmp_path):
    """A copy of what a wheel is built from."""
    copy = tmp_path / "checkout"
    shutil.copytree(PACKAGE, copy / "harness/pgasbench")
    for folder in (*SOURCE_FOLDERS, "bench", "lessons", "tools"):
        shutil.copytree(ROOT / folder, copy / folder)
    for file in ("kernels.mk", "pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / file, copy)
    return copy


def add_toy(checkout):
    """A fourth runtime: one folder and one back end."""
    shutil.copytree(TOY / "folder", checkout / "toy")
    shutil.copy(TOY / "back_end.py", checkout / "harness/pgasbench/stacks/runtimes/toy.py")


def run_python(checkout, program, environment):
    return subprocess.run(
        [sys.executable, "-c", program],
        cwd=checkout / "harness",
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )


def test_one_file_adds_a_library_a_launcher_or_a_scheduler(checkout, tmp_path):
    recipes = re.findall(r"```python\n# (\S+\.py)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    assert len(recipes) == 3
    for name, text in recipes:
        (checkout / "harness/pgasbench" / name).write_text(text)
    (tmp_path / "mpicxx").write_text("#!/bin/sh\necho 'Acme MPI 1.2'\n")
    (tmp_path / "mpicxx").chmod(0o755)
    environment = {"PATH": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path), "ACME_NODES": "n[2,1]"}
    done = run_python(checkout, PROGRAM, environment)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [
        *("acme", "1.2", "acmerun -n 4 --per-node 2 --hosts n2,n1 ./x --pin", True, "Acme"),
        {"ACME_EAGER": "1"},
    ]


def test_one_folder_and_one_back_end_add_a_runtime(checkout, planner, tmp_path):
    add_toy(checkout)
    # The copy starts from the objects of common/ that the planner was built from.
    stage = cache_folder() / "stages" / fingerprint(str(kernel_tree()))
    if stage.is_dir():
        with locked(stage):
            cache = tmp_path / "cache" / cache_folder().relative_to(cache_root())
            stack_folders = shutil.ignore_patterns("*-*-*[0-9a-f]")
            shutil.copytree(
                stage, cache / "stages" / fingerprint(str(checkout)), ignore=stack_folders
            )
    own = checkout / "harness/mine/toy/rate/mine.toy"
    own.parent.mkdir(parents=True)
    own.write_text('# Like: put\necho "mine"\n')
    path = f"{TOY / 'bin'}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PGASBENCH_CACHE": str(tmp_path / "cache")}

    done = run_python(checkout, USES_TOY, environment)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found.pop("verify").startswith("Toy Language has no strict layer")
    assert found == {
        "look": ["Toy Language", "#123456"],
        "stack file": "toy",
        "catalog": ["put"],
        "lines": 1,
        "own": [["toy", "rate", "mine"]],
        "output": "put\n",
        "hash changed": True,
        "edited output": "edited\n",
    }


def test_a_wheel_carries_all_kernels(checkout, tmp_path):
    add_toy(checkout)
    (checkout / "toy/__pycache__").mkdir()
    (checkout / "toy/__pycache__/ignored.pyc").touch()
    (wheel,) = WheelBuilder(str(checkout)).build(directory=str(tmp_path), versions=["standard"])
    prefix = "pgasbench/kernels/"
    with zipfile.ZipFile(wheel) as archive:
        carried = {n.removeprefix(prefix) for n in archive.namelist() if n.startswith(prefix)}
    assert carried >= set(map(str, read_sources(kernel_tree())))
    assert carried >= {f"{runtime}/runtime.toml" for runtime in RUNTIMES}
    toy = {name for name in carried if name.startswith("toy/")}
    assert toy == {"toy/runtime.toml", "toy/runtime.mk", "toy/rate/put.toy"}


@pytest.mark.parametrize(
    ("file", "copy", "error"),
    [
        ("runtimes/intel.py", "runtimes/twin.py", "stack name 'intel-mpi' is used twice"),
        ("runtimes/cray.py", "runtimes/twin.py", "library name 'mpi/Cray MPICH' is used twice"),
        ("launchers/pals.py", "launchers/twin.py", "launcher name 'pals' is used twice"),
        (TOY / "back_end.py", "runtimes/toy.py", "have no toy/runtime.toml"),
        (TOY / "folder/runtime.toml", "../../../toy/runtime.toml", "but no back end"),
    ],
)
def test_a_back_end_that_does_not_fit_is_refused(checkout, file, copy, error):
    stacks = checkout / "harness/pgasbench/stacks"
    (stacks / copy).parent.mkdir(exist_ok=True)
    shutil.copy(stacks / file, stacks / copy)
    assert error in run_python(checkout, "import pgasbench.stacks.runtimes", {}).stderr


def test_a_runtime_that_only_a_stored_run_knows_has_a_name_and_a_colour():
    assert (runtime_title("later"), runtime_colour("later")) == ("later", UNKNOWN_COLOUR)
