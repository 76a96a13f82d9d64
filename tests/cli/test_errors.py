"""An error that nobody foresaw has an exit status of its own, and a site's rule is a refusal."""

import errno

import pytest

from pgasbench import __main__, cli
from pgasbench.base.errors import Refused
from pgasbench.base.paths import cache_root
from pgasbench.stacks.config import Site


@pytest.mark.parametrize(
    ("error", "status"),
    [(MemoryError(), 70), (KeyError(), 70), (OSError(errno.EROFS, "Read-only", "/x"), 2)],
)
def test_no_error_passes_for_a_failed_check(monkeypatch, error, status):
    def app(**options):
        raise error

    monkeypatch.setattr(cli, "app", app)
    monkeypatch.setattr(cli, "open_streams", lambda: None)
    monkeypatch.setattr("signal.signal", lambda *given: None)
    with pytest.raises(SystemExit) as ended:
        __main__.main()
    assert ended.value.code == status


def test_a_user_with_no_home_has_no_stack_file_there_and_must_name_a_cache(monkeypatch, tmp_path):
    def no_home(name):
        raise RuntimeError

    monkeypatch.chdir(tmp_path)
    for kind in "cache", "config":
        monkeypatch.setattr(f"platformdirs.user_{kind}_path", no_home)
        monkeypatch.delenv(f"PGASBENCH_{kind.upper()}", raising=False)
    assert Site().file is None
    with pytest.raises(Refused, match="set PGASBENCH_CACHE"):
        cache_root()
