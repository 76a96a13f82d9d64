"""Installs and builds what many tests share, and lists the usable stacks.

A test would do so itself, but the other workers would then wait for its lock, and their CPUs idle.
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ideas import write_ideas
from pgasbench.base.errors import Refused
from pgasbench.base.files import locked
from pgasbench.launch.choice import choose
from pgasbench.stacks.build import build, build_strict
from pgasbench.stacks.compiling import build_jobs
from pgasbench.stacks.config import Site
from pgasbench.study.cases import Planner
from runtime_stacks import first_stacks

ROOT = Path(__file__).parents[1]
SANITIZED = ROOT / "build/sanitized"


def build_sanitized():
    make = ["make", "-s", f"-j{build_jobs()}", "-f", "tests/cpp/sanitized.mk", "programs"]
    with locked(SANITIZED):
        subprocess.run(make, cwd=ROOT, check=True, timeout=900)


def build_layers():
    for stack in first_stacks().values():
        build_strict(stack)
        build_strict(stack, target="layer")


def build_stacks():
    planner = Planner.load()
    for usable in choose(planner, Site(say=print), simulators=True).usable:
        print(f"Testing on {usable.info.name}: {usable.info.implementation} {usable.info.version}")
    if sys.platform != "linux" or "mpi" not in first_stacks():
        return
    mpi = first_stacks()["mpi"]
    build_strict(mpi)  # first, since the build of the ideas starts from its objects
    with tempfile.TemporaryDirectory() as folder:
        write_ideas(folder)
        tree = planner.with_variants(folder).tree
    at_once(build_layers, lambda: (build(mpi, tree), build_strict(mpi, tree)))


def at_once(*jobs):
    with ThreadPoolExecutor() as pool:
        for future in [pool.submit(job) for job in jobs]:
            future.result()


if __name__ == "__main__":
    try:
        at_once(build_sanitized, build_stacks)
    except (Refused, subprocess.CalledProcessError) as failure:
        sys.exit(f"error: {failure}")
