"""Installs and builds what many tests share, and lists the stacks.

A test would do so itself, but the other workers would then wait for its lock, and their CPUs idle.
"""

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ideas import write_ideas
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


def build_stacks():
    planner = Planner.load()
    found = choose(planner, Site(say=print), simulators=True)
    for info in found.infos:
        print(f"{info.name}: {info.reason or f'{info.implementation} {info.version}'}")
    for stack in first_stacks().values():
        build_strict(stack)
        build_strict(stack, target="layer")
    if mpi := first_stacks().get("mpi"):
        with tempfile.TemporaryDirectory() as folder:
            write_ideas(folder)
            tree = planner.with_variants(folder).tree
        build(mpi, tree)
        build_strict(mpi, tree)


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        for job in [pool.submit(build_sanitized), pool.submit(build_stacks)]:
            job.result()
