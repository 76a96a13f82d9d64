"""One lock, and one wording of a fault in a TOML file."""

import errno
import fcntl

import pytest

from pgasbench.base.errors import Refused
from pgasbench.base.files import lock
from pgasbench.results.platform import find_platform
from pgasbench.stacks.config import read_config
from pgasbench.study.study import read_study


def test_a_lock_has_one_holder_and_keeps_the_files_content(tmp_path):
    (path := tmp_path / "samples").write_text("kept")
    with lock(path), pytest.raises(BlockingIOError):
        lock(path, wait=False)
    with lock(path, wait=False):
        assert path.read_text() == "kept"


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, 524])
def test_work_goes_on_where_a_file_system_has_no_locks(tmp_path, monkeypatch, number):
    def flock(file, operation):
        raise OSError(number, "no locks here")

    monkeypatch.setattr(fcntl, "flock", flock)
    with lock(tmp_path / "lock") as file:
        assert not file.closed


@pytest.mark.parametrize("read", [read_study, read_config, lambda path: find_platform(str(path))])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = \u201cb\u201d", r"f.toml is not valid TOML: .*line 1.*straight quotes"),
        ("Zzz = 1", r"f.toml: Unknown key 'zzz'\. .*Choose from: "),
        ("a-b = 1\nA_B = 2", r"f.toml: 'a_b' is given twice"),
        pytest.param("a = " + "[" * 5000, "f.toml nests its lists or tables too deeply", id="deep"),
    ],
)
def test_study_stack_and_platform_files_are_refused_alike(tmp_path, read, text, message):
    (tmp_path / "f.toml").write_text(text, encoding="utf-8")
    with pytest.raises(Refused, match=message):
        read(tmp_path / "f.toml")
