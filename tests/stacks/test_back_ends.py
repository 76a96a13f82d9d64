"""The three files of the architecture page's recipes, added to a copy of the package, work."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pgasbench.base.paths import PACKAGE, kernel_tree

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"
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


def test_one_file_adds_a_library_a_launcher_or_a_scheduler(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "pgasbench")
    (copy / "kernels").symlink_to(kernel_tree())
    recipes = re.findall(r"```python\n# (\S+\.py)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    assert len(recipes) == 3
    for name, text in recipes:
        (copy / name).write_text(text)
    (tmp_path / "mpicxx").write_text("#!/bin/sh\necho 'Acme MPI 1.2'\n")
    (tmp_path / "mpicxx").chmod(0o755)
    environment = {"PATH": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path), "ACME_NODES": "n[2,1]"}
    answer = subprocess.check_output(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, timeout=60
    )
    assert json.loads(answer) == [
        *("acme", "1.2", "acmerun -n 4 --per-node 2 --hosts n2,n1 ./x --pin", True, "Acme"),
        {"ACME_EAGER": "1"},
    ]
