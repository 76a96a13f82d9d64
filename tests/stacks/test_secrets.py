"""A value is stored only where it is known to be harmless."""

import json
import re

import pytest

from pgasbench.stacks.harmless import shown, shown_arguments
from pgasbench.stacks.job import LaunchLine
from pgasbench.stacks.redact import Redactor
from pgasbench.stacks.stack import Stack

STAND_IN = re.compile("<set> #[0-9a-f]{4}")


@pytest.mark.parametrize(
    "setting",
    [
        *("UCX_TLS=rc,sm", "UCX_NET_DEVICES=mlx5_0:1", "FI_PROVIDER=verbs;ofi_rxm", "ANY=8KiB"),
        *("OMPI_MCA_btl=^ofi", "MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM=brucks", "ANY=0.5", "ANY=off"),
        *("MPIR_CVAR_CH4_OFI_ENABLE_MR_PROV_KEY=1", "MPICH_CXX=clang++", "ANY=1073741824"),
        *("UCX_RNDV_THRESH=intra:8k,inter:inf", "I_MPI_PIN=on", "I_MPI_PIN_DOMAIN=core"),
    ],
)
def test_harmless_values(setting):
    name, value = setting.split("=")
    assert shown(name, value) == value


@pytest.mark.parametrize(
    "setting",
    [
        *(
            "MPICH_DB=word",
            "SITE_MODE=word",
            "FI_AUTH_KEY=90210",
            "DB_PASS=90210",
            "SITE_TOKEN=/a/b",
        ),
        *("UCX_TLS=http://user:word@proxy.example", "UCX_X=12345678901234567890"),
    ],
)
def test_other_values(setting):
    assert STAND_IN.fullmatch(shown(*setting.split("=")))


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("-genv UCX_TLS tcp,self -genv DB word", "-genv UCX_TLS tcp,self -genv DB ?"),
        ("--mca btl self,tcp --mca db word -x DB=word", "--mca btl self,tcp --mca db ? -x DB=?"),
        ("--mpi=pmi2 --bind-to core --login=word -n 4", "--mpi=pmi2 --bind-to core --login=? -n 4"),
        ("-n {ranks} --export=ALL,DB=word d29yZA==", "-n {ranks} --export=? ?"),
    ],
)
def test_a_launchers_arguments(given, stored):
    assert STAND_IN.sub("?", " ".join(shown_arguments(given.split()))) == stored


def test_a_value_is_found_in_a_line_and_in_output(monkeypatch):
    monkeypatch.setenv("ELSEWHERE", "hunter1")
    environment = {"DB": "it's hunter2", "SHORT": "xq"}
    stack = Stack(name="s", runtime="mpi", environment=environment, launcher_arguments=["zq"])
    redact = Redactor([stack])
    line = redact.line(LaunchLine(("mpiexec", "zq", "env", "SHORT=xq"), environment))
    output = redact("ELSEWHERE=hunter1: hunter2 refused by https://me:hunter3@proxy.example")
    assert not re.search("hunter|xq|zq", line + output)
    assert "refused by https://<secret>@proxy.example" in output


def test_a_run_passes_values_on_and_stores_none(stacks, pgasbench, tmp_path):
    stack = next(each.stack for each in stacks.values() if each.stack.launcher_kind == "hydra")
    launcher = tmp_path / "launch"
    launcher.write_text(
        f'#!/bin/sh\necho "$*" "$DB" "$MPICH_DB" "$WHERE" "$WHO" | tee -a "{tmp_path}/seen"\n'
        f'exec "{stack.launcher}" "$@"\n'
    )
    launcher.chmod(0o755)
    (tmp_path / "pgasbench.toml").write_text(f"""
        [stacks.own]
        runtime = "mpi"
        wrapper = "{stack.wrapper}"
        flags = {json.dumps(stack.flags)}
        libraries = {json.dumps(stack.libraries)}
        environment = {{ DB = "hunter1", MY_TOKEN = "hunter6" }}
        launcher = "./launch"
        launcher_kind = "hydra"
        launcher_arguments = "-genv LOGIN hunter2"
    """)
    first = ("latency", "--variant", "put", "--stack", "own", "--check-only")
    swept = ("--env", "WHERE=/hunter4/private/x.conf", "--env", "WHO=hunter5")
    for words in (*first, *swept, "--out", "runs/a"), ("runs/a", "--out", "runs/b"):
        (tmp_path / "seen").write_text("")
        done = pgasbench("run", *words, MPICH_DB="hunter3", UCX_NOTE="Jos\udce9")
        assert done.returncode == 0, done.stderr
        assert set(re.findall(r"hunter(\d)", (tmp_path / "seen").read_text())) == set("12345")
    stored = [path.read_bytes() for path in (tmp_path / "runs").rglob("*") if path.is_file()]
    assert b"hunter" not in b"".join(stored)
    assert '"MY_TOKEN": "<set> #' in (tmp_path / "runs/b/run.json").read_text()
    assert "x.conf #" in (tmp_path / "runs/b/summary.csv").read_text()
