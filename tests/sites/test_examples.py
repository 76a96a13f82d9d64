"""The example stack files on stand-ins for their sites: real Lmod, and programs that only talk."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from stand_ins import program, saying

EXAMPLES = Path(__file__).parents[2] / "examples"
LMOD = Path("/usr/share/lmod/lmod/init/bash")
pytestmark = [
    pytest.mark.compiles,
    pytest.mark.skipif(not LMOD.exists(), reason="Lmod is not installed"),
]

# By module: its programs with what they say, and its further lines.
UPCXX = {"upcxx": "UPC++ version 2023.9.0", "upcxx-meta": "must be one of: smp, ofi"}, ""
CRAY = {
    "PrgEnv-gnu/8.5.0": ({"CC": "g++"}, 'setenv("CRAYPE_VERSION", "2.7") setenv("PE_ENV", "GNU")'),
    "cray-mpich/8.1.30": ({"mpicxx": "for MPICH version 8.1"}, 'setenv("CRAY_MPICH_DIR", root)'),
    "cray-openshmemx/11.7.2": ({}, 'setenv("CRAY_OPENSHMEMX_DIR", root)'),
    "cray-pmi/6.1": ({}, ""),
    "cray-dsmml/0.3": ({}, ""),
}
OPEN_MPI = {"mpicxx": "Open MPI 4.1.5", "oshc++": "Open SHMEM 4.1.5", "mpirun": "Open MPI"}, ""
SLURM = {"sbatch": "", "srun": "", "sinfo": ""}
SITES = {
    "perlmutter": (SLURM, CRAY | {"cpu/1.0": ({}, ""), "contrib/1.0": ({}, ""), "upcxx/1": UPCXX}),
    "frontier": (SLURM, CRAY | {"ums/1": ({}, ""), "ums014/1": ({}, ""), "upcxx/1": UPCXX}),
    "aurora": (
        {"qsub": "", "pbsnodes": ""},
        {
            "mpich/4.3.0": ({"mpicxx": "mpicxx for MPICH version 4.3.0"}, ""),
            "cray-pals/1.4.0": ({"mpiexec": "mpiexec version 1.4.0"}, ""),
        },
    ),
    "flux": (SLURM | {"flux": "500"}, CRAY),
    "easybuild": (
        SLURM | {"../lib64/libpmi2.so": ""},
        {
            "iimpi/2023a": (
                {"mpicxx": "", "mpiexec.hydra": "Intel(R) MPI Library for Linux, 2021.9 Build 1"},
                'setenv("I_MPI_ROOT", root)',
            ),
            "gompi/2023a": OPEN_MPI,
        },
    ),
}
LOADED_AT_LOGIN = ("PrgEnv-gnu", "cray-mpich")
LINES = """
import json
from pgasbench.stacks.config import Site
from pgasbench.stacks.discovery import discover
from pgasbench.stacks.job import Job
from pgasbench.stacks.launch_line import launch_line

job = Job(4, "cpu", 64, nodes=2, hosts=("a", "b"), hostfile="RANKS", nodefile="NODES")
stacks = discover(Site())
lines = {s.name: s.fault or f"{s.implementation}: {launch_line(s, job, [])}" for s in stacks}
print(json.dumps(lines))
"""


@pytest.fixture
def login(tmp_path):
    """Runs Python in a site's login shell."""

    def login(site, config, *arguments, more_modules=()):
        programs, modules = SITES[site]
        for name, text in programs.items():
            program(tmp_path / "bin" / name, saying(text))
        for name, (own, lines) in (modules | dict(more_modules)).items():
            root = tmp_path / "opt" / name.removeprefix("cray-")
            for each, text in own.items():
                program(root / "bin" / each, saying(text))
            file = tmp_path / "modules" / f"{name}.lua"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f'local root = "{root}" prepend_path("PATH", root .. "/bin") {lines}')
        loaded = [name for name in modules if name.startswith(LOADED_AT_LOGIN)]
        profile = f"source {LMOD}; module load {shlex.join(loaded)} 2>/dev/null"
        site_wide = {"PATH": f"{tmp_path}/bin:{os.defpath}", "MODULEPATH": f"{tmp_path}/modules"}
        done = subprocess.run(
            ["bash", "-c", f'{profile}; exec "$@"', "bash", sys.executable, *arguments],
            env=os.environ | site_wide | {"PGASBENCH_CONFIG": str(config), "UPCXX_INSTALL": ""},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return login


@pytest.mark.parametrize(
    ("site", "sent", "launched"),
    [
        (
            "perlmutter",
            ["sbatch ", "--constraint=cpu --qos=debug --account=m0000"],
            {
                "cray-mpich": ["Cray MPICH:", " srun -n 4 -N 2"],
                "cray-openshmemx": ["Cray OpenSHMEMX:", "/lib64", " srun "],
                "upcxx-ofi": ["SLURM_HOSTFILE=RANKS", " upcxx-run -n 4"],
            },
        ),
        (
            "frontier",
            ["sbatch ", "--account=abc123 --partition=batch"],
            {
                "cray-mpich": ["Cray MPICH:", " srun "],
                "cray-openshmemx": ["SLURM_NETWORK=single_node_vni", " srun "],
                "upcxx-ofi": ["SLURM_NETWORK=single_node_vni", " upcxx-run "],
            },
        ),
        (
            "aurora",
            ["qsub ", ":00 -lfilesystems=home:flare -lplace=scatter -AMyProject -qdebug"],
            {"mpich": ["MPICH:", " mpiexec -n 4 --ppn 2 --hostfile NODES --cpu-bind none"]},
        ),
        (
            "flux",
            ["flux batch ", "--setattr=system.bank=mybank --queue=pdebug"],
            {"cray-mpich": [" flux run --nodes=2"], "cray-openshmemx": [" flux run --nodes=2"]},
        ),
        (
            "easybuild",
            ["sbatch ", "--partition=compute"],
            {
                "intel-mpi": ["Intel MPI:", "I_MPI_PIN=0", "/lib64/libpmi2.so", "--mpi=pmi2"],
                "openmpi": ["Open MPI:", " mpirun -n 4"],
                "oshmem": ["Open MPI OSHMEM:", " mpirun -n 4"],
            },
        ),
    ],
)
def test_an_example_submits_and_launches_as_its_site_wants(login, site, sent, launched):
    config = EXAMPLES / f"{site}.toml"
    submit = ("submit", "halo", "--nodes", "2", "--ppn", "2", "--dry-run")
    jobs = login(site, config, "-m", "pgasbench", *submit)
    assert [part for part in sent if part not in jobs] == [], jobs
    lines = json.loads(login(site, config, "-c", LINES))
    assert lines.keys() == launched.keys()
    for name, parts in launched.items():
        assert [part for part in parts if part not in lines[name]] == [], lines[name]


def test_a_stack_named_openmpi_is_never_crays(login, tmp_path):
    tables = {"openmpi": "openmpi", "mine": "openmpi", "openmpi-ucx": "cpu"}
    text = '[stacks.{}]\nruntime = "mpi"\nsetup = "module load {}; PATH=${{PATH%%:/bin:*}}"\n'
    config = tmp_path / "stacks.toml"
    config.write_text("discover = false\n" + "".join(text.format(*t) for t in tables.items()))
    more = {"openmpi/4.1.5": OPEN_MPI}
    lines = json.loads(login("perlmutter", config, "-c", LINES, more_modules=more))
    assert [lines[name].partition(":")[0] for name in ("openmpi", "mine")] == ["Open MPI"] * 2
    assert "No compiler wrapper of Open MPI" in lines["openmpi-ucx"]


def test_a_module_that_the_site_lacks_is_named(login):
    lines = json.loads(login("flux", EXAMPLES / "aurora.toml", "-c", LINES))
    assert re.search('unknown: "(mpich|cray-pals)"', lines["mpich"])
