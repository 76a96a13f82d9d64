"""Stack files, `init`, and the environments of stacks."""

import json
import os
import shutil
from pathlib import Path

import pytest

from pgasbench.base.errors import Refused
from pgasbench.base.shell import evaluate
from pgasbench.stacks.build import build, build_planner
from pgasbench.stacks.config import Site, read_config
from pgasbench.stacks.discovery import discover, scan
from pgasbench.stacks.launch_line import needs_allocation
from pgasbench.stacks.starter import starting_file

EXAMPLES = Path(__file__).parents[2] / "examples"
CLEAN = """\
[stacks.fast]
runtime = "mpi"
setup = ["module load a", "module load b"]
flags = ["-DA", "-DB=c d"]
launcher_kind = "openmpi"
environment = { UCX_IB_SL = "1" }
"""
SITE = {
    "mpich/mpicxx": "mpicxx for MPICH version 4.2.1",
    "mpich/mpiexec.hydra": "HYDRA build details:",
    "openmpi/mpicxx": "Open MPI 4.1.6",
    "openmpi/oshc++": "Open SHMEM 4.1.6",
    "openmpi/mpirun": "mpirun (Open MPI) 4.1.6",
    "openmpi/ompi_info": "mca:osc:base:param:osc:value:^ucx,pt2pt",
    "upcxx/upcxx": "UPC++ version 2023.9.0",
    "upcxx/upcxx-meta": "UPCXX_NETWORK must be one of: smp, ibv, ofi",
    "PrgEnv-gnu/CC": "g++",
    "cray-pals/mpiexec": "mpiexec version 1.2.12",
    "bin/srun": "slurm 23.02",
    "bin/sbatch": "slurm 23.02",
    "bin/aprun": "",
}
MODULE = """module() {
  shift
  for name; do
    [[ $name != absent ]] || { echo "ERROR: Unable to locate a modulefile" >&2; return 1; }
    export PATH="$MODULESHOME/$name:$PATH" LOADEDMODULES="$LOADEDMODULES:$name/8.1"
    [[ $name != PrgEnv-* ]] || export CRAYPE_VERSION=2.7
    [[ $name != cray-openshmemx ]] || export CRAY_OPENSHMEMX_DIR=/sma
  done
}"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A cluster of modules whose programs only say who they are. Gives a stack file's stacks."""
    for name, text in {**SITE, "init/bash": ""}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{text}'\n" if text else MODULE)
        (tmp_path / name).chmod(0o755)
    for name in ("LOADEDMODULES", "UPCXX_INSTALL", "BASH_FUNC_module%%", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MODULESHOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def stacks(text):
        (tmp_path / "stacks.toml").write_text(text)
        monkeypatch.setenv("PGASBENCH_CONFIG", str(tmp_path / "stacks.toml"))
        return {stack.name: stack for stack in discover(Site())}

    return stacks


def read(tmp_path, content):
    (tmp_path / "s.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_config(tmp_path / "s.toml")


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff# mine\n\n" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("stacks.fast", "Stacks.FAST").replace('runtime = "mpi"', 'Runtime = "MPI"'),
        CLEAN.replace('launcher_kind = "openmpi"', 'launcher-kind = "Open MPI"'),
        CLEAN.replace('["-DA", "-DB=c d"]', "\"-DA '-DB=c d'\"").replace('"1"', "1"),
        CLEAN.replace(
            '["module load a", "module load b"]', '"""\r\nmodule load a\r\nmodule load b"""'
        ),
    ],
)
def test_a_file_as_people_type_it_equals_the_clean_one(tmp_path, typed):
    assert read(tmp_path, typed) == read(tmp_path, CLEAN)
    assert read(tmp_path, typed).stacks["fast"].flags == ("-DA", "-DB=c d")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("runtime", "runtme"), r"s.toml, stacks.fast: .*Did you mean 'runtime'"),
        (CLEAN.replace("stacks", "stack"), "Did you mean 'stacks'"),
        (
            CLEAN.replace('"mpi"', '"mpich"'),
            "stacks.fast.runtime: .*Choose from: mpi, shmem, upcxx",
        ),
        (CLEAN.replace('"mpi"', "mpi"), "line 2"),
        (CLEAN + CLEAN.replace("fast", "Fast"), "'fast' is given twice"),
        (CLEAN.replace("fast", '"a/b"'), "the name 'a/b'"),
        (CLEAN.replace("UCX_IB_SL", '"A B"'), "environment: 'A B' cannot"),
        (CLEAN.replace("[stacks.fast]", "[[stacks]]"), r"heading such as \[stacks.mpich\]"),
        (CLEAN + 'launcher_arguments = "-x \'a"', "launcher_arguments: No closing quotation"),
        (CLEAN.replace('"mpi"', '"upcxx"'), "must name its conduit"),
        ('[stacks.a]\nruntime="mpi"\nlauncher_template="go {rank} {program}"', "mean 'ranks'"),
        ('[stacks.a]\nruntime="mpi"\nlauncher_template="go {ranks}"', "{program} as a word"),
        (CLEAN.encode() + b"# caf\xe9", "line 7: this is not UTF-8"),
        pytest.param("#" * 2**20 + "\n", "larger than 1 MiB", id="huge"),
    ],
)
def test_a_faulty_file_is_refused_with_place_and_cause(tmp_path, text, message):
    with pytest.raises(Refused, match=message):
        read(tmp_path, text)


def test_the_file_is_sought_in_order(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PGASBENCH_CONFIG", raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "pgasbench").mkdir()
    for name, path in (("user", "pgasbench/pgasbench.toml"), ("here", "pgasbench.toml")):
        Path(path).write_text(CLEAN.replace("fast", name))
        assert [stack.name for stack in discover(Site())] == [name]
    assert list(site(CLEAN)) == ["fast"]
    monkeypatch.setenv("PGASBENCH_CONFIG", "lost.toml")
    with pytest.raises(Refused, match="Cannot read the stack file"):
        discover(Site())


def test_environments_stay_apart(site, monkeypatch):
    monkeypatch.setenv("UCX_TLS", "tcp")
    before = dict(os.environ)
    found = site("""
        [stacks.one]
        runtime = "mpi"
        setup = ["module load mpich", "unset UCX_TLS", "export ONLY_ONE='a b\\nc'"]
        [stacks.two]
        runtime = "mpi"
        setup = "module load openmpi"
        environment = { FI_PROVIDER = "$(verbs)" }
    """)
    one, two = found.values()
    assert (one.implementation, one.unset) == ("MPICH", ("UCX_TLS",))
    assert (two.implementation, two.unset) == ("Open MPI", ())
    assert set(one.environment) == {"PATH", "LOADEDMODULES", "ONLY_ONE"}
    assert set(two.environment) == {"PATH", "LOADEDMODULES", "FI_PROVIDER", "OMPI_MCA_osc"}
    assert (one.environment["ONLY_ONE"], two.environment["FI_PROVIDER"]) == ("a b\nc", "$(verbs)")
    assert set(one.info().environment) == {"LOADEDMODULES"}
    assert two.environment["OMPI_MCA_osc"] == "^ucx"  # pt2pt is allowed again
    assert "mpich" not in two.environment["PATH"].rpartition("/openmpi")[2]
    assert {name for name in os.environ if os.environ[name] != before.get(name)} <= {
        "PGASBENCH_CONFIG"
    }


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        ('setup = ["true", "module load absent", "true"]', "Line 2 of its set-up failed: ERROR"),
        ('setup = "if"', "set-up failed: "),
        ('setup = ["export A=hunter22", "$A"]', "<value>: command not found"),
        ('wrapper = "mpicx"', "There is no program 'mpicx'"),
        ('setup = "module load PrgEnv-gnu"', "CC has no mpi library"),
        ('setup = "module load mpich"\nlauncher = "aprun"', "Set launcher_kind"),
    ],
)
def test_a_broken_entry_spares_the_others(site, lines, fault):
    good = '[stacks.good]\nruntime = "mpi"\nsetup = "module load mpich"'
    found = site(f'{good}\n[stacks.bad]\nruntime = "mpi"\n{lines}')
    assert fault in found["bad"].fault
    assert found["good"].fault == ""


def test_a_sites_script_may_fail_commands(tmp_path):
    (tmp_path / "site.sh").write_text("false\nexport FOUND=1\n")
    shell = evaluate(". ./site.sh\n[ -d /absent ] && export NEVER=1", tmp_path)
    assert (shell.added["FOUND"], "NEVER" in shell.added) == ("1", False)


@pytest.mark.parametrize(
    ("lines", "kind", "arguments", "waits"),
    [
        ("", "hydra", (), False),
        ('launcher = "openmpi/mpirun"', "openmpi", (), False),
        ('launcher = "SRUN"', "srun", ("--mpi=pmi2",), True),
        ('launcher = "srun"\nlauncher_arguments = "--mpi pmix"', "srun", ("--mpi", "pmix"), True),
        ('launcher = "pals"', "pals", (), True),
        ('launcher_template = "aprun -n {ranks} {program}"', "template", (), True),
        ("needs_allocation = true", "hydra", (), True),
    ],
)
def test_launchers(site, lines, kind, arguments, waits):
    (stack,) = site(f'[stacks.a]\nruntime = "mpi"\nwrapper = "mpich/mpicxx"\n{lines}').values()
    assert (stack.fault, stack.launcher_kind, stack.launcher_arguments) == ("", kind, arguments)
    assert needs_allocation(stack) == waits


def test_the_examples_resolve_on_a_mock_site(site):
    found = site((EXAMPLES / "infiniband.toml").read_text())
    found |= site((EXAMPLES / "slingshot.toml").read_text())
    assert {
        name: (stack.implementation, stack.launcher_kind, *stack.launcher_arguments)
        for name, stack in found.items()
    } == {
        "openmpi-ucx": ("Open MPI", "openmpi"),
        "oshmem": ("Open MPI OSHMEM", "srun", "--mpi=pmix"),
        "mpich": ("MPICH", "srun", "--mpi=pmi2"),
        "upcxx-ibv": ("UPC++", "upcxx-run"),
        "cray-mpich": ("Cray MPICH", "srun"),
        "cray-openshmemx": ("Cray OpenSHMEMX", "srun"),
        "upcxx-ofi": ("UPC++", "upcxx-run"),
    }
    assert found["cray-openshmemx"].environment["LD_LIBRARY_PATH"] == "/sma/lib64"
    assert [name for name in found if not needs_allocation(found[name])] == ["openmpi-ucx"]


@pytest.mark.parametrize(("extra", "kind"), [("", "srun"), ("cray-pals", "pals")])
def test_crays_wrapper_is_recognised(site, tmp_path, monkeypatch, extra, kind):
    loaded = evaluate(f"module load PrgEnv-gnu cray-mpich cray-openshmemx mpich {extra}", tmp_path)
    for name, value in {**loaded.added, "CRAY_MPICH_DIR": str(tmp_path / "mpich")}.items():
        monkeypatch.setenv(name, value)
    assert [(s.name, s.runtime, s.version, s.launcher_kind) for s in scan()] == [
        ("cray-mpich", "mpi", "8.1", kind),
        ("cray-openshmemx", "shmem", "8.1", kind),
    ]


def test_a_starting_file_gives_the_stacks_that_were_found(site, tmp_path, monkeypatch):
    assert site(starting_file([], [])) == {}
    odd = shutil.copytree(tmp_path / "mpich", tmp_path / 'a "b" $(c)')
    monkeypatch.setenv("PATH", f"{odd}:{tmp_path}/openmpi:{tmp_path}/upcxx")
    again = site(starting_file(scan(), []))
    assert len(again) == 6
    assert [stack.model_copy(update={"recipe": ""}) for stack in again.values()] == scan()


def test_init_keeps_an_existing_file(site, pgasbench, tmp_path):
    assert pgasbench("init", PATH=str(tmp_path / "mpich"), LOADEDMODULES="mpich/4").returncode == 0
    assert pgasbench("init").returncode == 2
    assert read_config(tmp_path / "pgasbench.toml").stacks["mpich"].setup == "module load mpich/4"


def test_set_up_reaches_the_ranks_and_its_secrets_reach_no_file(stacks, pgasbench, tmp_path):
    stack = next(each.stack for each in stacks.values() if each.stack.launcher_kind == "hydra")
    launcher = tmp_path / "launch"
    launcher.write_text(
        f'#!/bin/sh\n[ "$SITE_DB" ] && [ -z "$GONE" ] && exec "{stack.launcher}" "$@"\n'
    )
    launcher.chmod(0o755)
    (tmp_path / "pgasbench.toml").write_text(f"""
        [stacks."my $(stack)"]
        runtime = "{stack.runtime}"
        wrapper = "{stack.wrapper}"
        flags = {json.dumps(stack.flags)}
        libraries = {json.dumps(stack.libraries)}
        setup = "export SITE_DB=hunter22 UCX_AUTH_TOKEN=hunter33 FI_LOG_LEVEL=warn; unset GONE"
        launcher = "./launch"
        launcher_kind = "hydra"
    """)
    arguments = ("latency", "--variant", "put", "--stack", "my $(stack)", "--check-only")
    done = pgasbench("run", *arguments, "--out", "out", GONE="1")
    assert done.returncode == 0, done.stderr
    stored = [path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert b"hunter" not in b"".join([*stored, done.stdout.encode(), done.stderr.encode()])
    (info,) = json.loads((tmp_path / "out/run.json").read_text())["stacks"]
    assert info["environment"]["FI_LOG_LEVEL"] == "warn"


def test_a_node_without_a_compiler_uses_what_was_built(stacks, monkeypatch):
    stack = next(iter(stacks.values())).stack
    built = build_planner(), build(stack)
    monkeypatch.setenv("PATH", "")
    assert (build_planner(), build(stack)) == tuple(path.resolve() for path in built)
    with pytest.raises(Refused, match="the cache holds no binary with these settings"):
        build(stack.model_copy(update={"flags": ("-DOTHER",)}))


@pytest.mark.parametrize("fault", ["belongs to another user", "Others may write"])
def test_a_found_file_that_others_control_must_be_named(tmp_path, monkeypatch, fault):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PGASBENCH_CONFIG", raising=False)
    (path := tmp_path / "pgasbench.toml").touch(0o644)
    assert Site().file == path
    if fault == "Others may write":
        path.chmod(0o646)
    else:
        monkeypatch.setattr("os.geteuid", lambda: path.stat().st_uid + 1)
    with pytest.raises(Refused, match=fault):
        _ = Site().file
    assert Site(path).file == path
