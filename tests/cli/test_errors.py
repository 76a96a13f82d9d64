"""An error that nobody foresaw has an exit status of its own, and a site's rule is a refusal."""

import errno

import pytest

from pgasbench import __main__, cli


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
