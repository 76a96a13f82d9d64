"""Every command that launches into a folder has that folder's lock and a reserve of disk."""

import pytest
from typer.testing import CliRunner

from pgasbench.base.errors import Refused
from pgasbench.bench import rounds
from pgasbench.cli import app
from pgasbench.results.machine import allowed_cpus
from pgasbench.results.store import RESERVE_FILE, RunWriter
from pgasbench.running.loop import RunLoop


@pytest.mark.parametrize(
    ("command", "resumable"),
    [
        ("run rate", True),
        ("figure fiedler-alltoall", True),
        pytest.param("bench", False, marks=pytest.mark.alone),
        ("acceptance --hosts a.invalid,b.invalid", False),
    ],
)
def test_an_interrupted_command_held_both_and_advises_only_what_works(
    stacks, tmp_path, monkeypatch, command, resumable
):
    if command == "bench" and allowed_cpus() < 2:
        pytest.skip("bench needs two CPUs")
    held = []

    def launch(loop, launch):
        assert (loop.folder / RESERVE_FILE).stat().st_size > 0
        for folder in (tmp_path, loop.folder):
            with pytest.raises(Refused, match="Another pgasbench is writing"):
                RunWriter(folder).exclusive()
        held.append(loop.folder)
        raise KeyboardInterrupt

    monkeypatch.setattr(RunLoop, "launch", launch)
    monkeypatch.setattr(rounds, "build_baselines", lambda *arguments: [])
    mpi = next(name for name, each in stacks.items() if each.stack.runtime == "mpi")
    arguments = [*command.split(), "--stack", mpi, "--out", str(tmp_path)]
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert (done.exit_code, len(held)) == (130, 1)
    assert ("pgasbench resume" in done.stderr) == resumable
    assert list(tmp_path.rglob(RESERVE_FILE)) == []


def test_figures_that_an_interruption_kept_from_beginning_are_named(stacks, tmp_path, monkeypatch):
    def launch(loop, launch):
        raise KeyboardInterrupt

    monkeypatch.setattr(RunLoop, "launch", launch)
    mpi = next(name for name, each in stacks.items() if each.stack.runtime == "mpi")
    arguments = ["figure", "shan-5", "shan-6", "--stack", mpi, "--out", str(tmp_path)]
    *_, draw, later = CliRunner().invoke(app, arguments).stderr.splitlines()
    assert draw.endswith(f"figure shan-5 --from {tmp_path / 'rate'}")
    assert later.endswith("pgasbench figure shan-6")
