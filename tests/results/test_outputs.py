"""A file that a user names is replaced whole, and only if pgasbench wrote it."""

import errno
import os

import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

from pgasbench.base.errors import Refused
from pgasbench.cli import app
from pgasbench.plots.files import save_picture
from pgasbench.results.outputs import STAMP, write_output
from pgasbench.results.store import require_free
from synthetic import launches, write_run


def pgasbench(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", launches("put", "mpich", [1] * 6))


@pytest.mark.parametrize("name", ["summary.csv", "report.html", "plots/rate.png"])
def test_a_report_keeps_a_users_file_and_replaces_its_own(run, tmp_path, name):
    theirs = tmp_path / "out" / name
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    with pytest.raises(Refused, match=f"{name} is kept"):
        pgasbench("report", run, "--out", tmp_path / "out")
    assert theirs.read_text() == "mine"
    theirs.unlink()
    assert [pgasbench("report", run, "--out", tmp_path / "out").exit_code for _ in "12"] == [0, 0]


def test_a_run_is_refused_before_it_begins_where_its_report_would_be(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(Refused, match="is kept"):
        require_free(tmp_path)


@pytest.mark.parametrize("name", ["samples.jsonl", "report.html"])
def test_one_output_does_not_take_the_place_of_another(run, name):
    pgasbench("report", run)
    before = (run / name).read_bytes()
    with pytest.raises(Refused, match="is kept"):
        pgasbench("compare", run, run, "--junit", run / name)
    assert (run / name).read_bytes() == before


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_a_picture_is_known_by_its_stamp(tmp_path, suffix):
    ours, theirs = tmp_path / f"ours{suffix}", tmp_path / f"theirs{suffix}"
    for _ in range(2):
        save_picture(Figure(), ours)
    Figure().savefig(theirs)
    with pytest.raises(Refused, match="is kept"):
        save_picture(Figure(), theirs)


def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path, monkeypatch):
    def fill_the_disk(*given):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_output(path := tmp_path / "table", f"{STAMP}, first")
    monkeypatch.setattr(os, "fchmod", fill_the_disk)
    with pytest.raises(Refused, match="No space left"):
        write_output(path, f"{STAMP}, second")
    assert [each.read_text() for each in tmp_path.iterdir()] == [f"{STAMP}, first"]


def test_links_modes_and_devices_stay_what_they_are(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    (device := tmp_path / "device").symlink_to(os.devnull)
    for path in link, device:
        write_output(path, "new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)
    assert link.is_symlink() and device.is_char_device()
