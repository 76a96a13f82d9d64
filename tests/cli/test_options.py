"""A study's options are declared once, and reach every command for which they mean something."""

import os

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from pgasbench.base.errors import Refused
from pgasbench.cli import app

LAYOUT = "ranks nodes ppn hosts bind"
COMMON = "stack variant timeout seed config"
TIMING = "launches precision budget"
SIMULATION = "platform memory simulate"
EVERY = f"{COMMON} {LAYOUT} {TIMING} {SIMULATION} set variants-from check-only scale offline"


@pytest.mark.parametrize(
    ("command", "taken"),
    [
        ("run", EVERY),
        ("plan", EVERY),
        ("submit", f"{COMMON} {TIMING} ranks nodes ppn bind set variants-from check-only scale"),
        ("figure", f"{COMMON} {LAYOUT} {TIMING} {SIMULATION} set scale offline"),
        ("trace", f"{COMMON} {LAYOUT} set variants-from offline"),
        ("acceptance", f"{COMMON} ppn hosts bind variants-from offline"),
        ("bench", "stack launches timeout seed config offline"),
        ("model shift", f"{COMMON} {LAYOUT} {TIMING} set offline"),
        ("resume", "hosts budget config"),
        ("doctor", "stack config offline"),
    ],
)
def test_each_command_has_the_options_that_mean_something_to_it(command, taken):
    found = get_command(app)
    for name in command.split():
        found = found.commands[name]
    options = {name.removeprefix("--") for option in found.params for name in option.opts}
    assert options & set(EVERY.split()) == set(taken.split())


def test_config_reaches_its_command_and_not_the_environment(planner, tmp_path):
    (tmp_path / "mine.toml").write_text('[stacks.mine]\nruntime = "mpi"\nwrapper = "absent"')
    request, before = ["plan", "rate", "--stack", "mine"], dict(os.environ)
    done = CliRunner().invoke(app, [*request, "--config", str(tmp_path / "mine.toml")])
    assert (done.exit_code, "two-sided" in done.stdout) == (0, True)
    assert dict(os.environ) == before
    with pytest.raises(Refused, match="Unknown stack 'mine'"):
        CliRunner().invoke(app, request, catch_exceptions=False)
