"""Runs `pgasbench` in a process of its own, forked from one that has done the imports.

They would take longer than most commands. The package `cli` is left to each process, since its
consoles read the environment as they are made.
"""

import multiprocessing
import os
import pkgutil
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import pgasbench

SECONDS = 600
PACKAGES = [
    f"pgasbench.{each.name}"
    for each in pkgutil.iter_modules(pgasbench.__path__)
    if each.ispkg and each.name != "cli"
]
MODULES = [
    f"{package}.{each.name}"
    for package in PACKAGES
    for each in pkgutil.iter_modules([Path(pgasbench.__path__[0], package.partition(".")[2])])
]
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload([*MODULES, "typer", "matplotlib.backends.backend_svg"])


def run_command(words, folder, environment):
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch, "stdout"), Path(scratch, "stderr")
        cpus = os.sched_getaffinity(0) if sys.platform == "linux" else None
        process = FORKS.Process(target=_become, args=(words, folder, environment, cpus, outputs))
        process.start()
        process.join(SECONDS)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(words, SECONDS)
        return subprocess.CompletedProcess(words, process.exitcode, *map(Path.read_text, outputs))


def _become(words, folder, environment, cpus, outputs):
    if cpus:
        os.sched_setaffinity(0, cpus)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["pgasbench", *words]
    runpy.run_module("pgasbench", run_name="__main__")
