"""Slips and absurd amounts are refused, and output survives its terminal."""

import os
import subprocess
import sys

import pytest

from pgasbench.study import sweeps

HUGE = "9" * 5000


@pytest.mark.parametrize(
    ("sweep", "meant"),
    [("1,024", "1024"), ("8..1,048,576", "1048576"), ("10,000", "10000"), ("4,096B", "4096")],
)
def test_a_number_with_its_thousands_set_off_is_not_a_list(sweep, meant):
    with pytest.raises(ValueError, match=f" as {meant}$"):
        sweeps.split(sweep)


@pytest.mark.parametrize("sweep", ["2,128", "1,0", "1,0.05", "mlx5_1,001"])
def test_a_list_stays_one(sweep):
    assert sweeps.split(sweep) == tuple(sweep.split(","))


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        (("--launches", "2000000000"), "", "100000"),
        (("--timeout", "1e-9"), "", "0.01"),
        (("--seconds", "1e-9"), "", "0.000001"),
        (("--ranks", HUGE), "", "not a positive whole number"),
        (("s.toml",), f"launches = {HUGE}", "thousands of digits"),
        (("s.toml",), f"{'a.' * 20_000}a = 1", "too deeply"),
    ],
    ids=["launches", "timeout", "seconds", "ranks", "number in a file", "deep key"],
)
def test_an_absurd_amount_gets_a_short_refusal(pgasbench, tmp_path, arguments, content, message):
    (tmp_path / "s.toml").write_text(content)
    done = pgasbench("plan", "halo", *arguments)
    assert (done.returncode, message in done.stderr, len(done.stderr) < 300) == (2, True, True)


@pytest.mark.compiles
@pytest.mark.parametrize("encoding", ["ascii", "iso-8859-1"])
def test_a_terminal_that_is_not_utf_8_gets_substitutes(encoding):
    command = [sys.executable, "-m", "pgasbench", "list"]
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    listing = subprocess.check_output(command, env=environment, timeout=600).decode(encoding)
    assert "? This project's own variant" in listing
