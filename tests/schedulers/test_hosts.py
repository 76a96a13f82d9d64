"""Lists of hosts, and the allocations of schedulers."""

import pytest

from pgasbench.base.errors import Refused
from pgasbench.schedulers import allocation
from pgasbench.schedulers.host_files import read_hosts
from pgasbench.schedulers.hosts import Allocation


def test_allocations_of_pbs_and_lsf(monkeypatch, tmp_path):
    monkeypatch.setenv("LSB_MCPU_HOSTS", "b 4 a 4 ")
    assert allocation() == Allocation(("b", "a"), 4, scheduler="LSF")
    (tmp_path / "nodes").write_text("b.site\nb.site\na.site\na.site\n")
    monkeypatch.setenv("PBS_NODEFILE", str(tmp_path / "nodes"))
    assert allocation() == Allocation(("b.site", "a.site"), 2, scheduler="PBS")


@pytest.mark.parametrize(
    ("text", "slots"),
    [
        ("node09\nnode10", None),
        ("\ufeff# mine\r\n\r\n NODE09 \r\nNode10 # new\r\n", None),
        ("node09, node10\r", None),
        ("node[09-10]:4", 4),
        ("node09 slots=4 max_slots=8\nnode10\tSLOTS = 4", 4),
        ("node09\nnode10\nnode09\nnode10", 2),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_host_file_as_people_type_it(tmp_path, text, slots, encoding):
    content = text.removeprefix("\ufeff") if encoding == "utf-16" else text
    (tmp_path / "my hosts").write_bytes(content.encode(encoding))
    assert read_hosts("my hosts", "--hosts", tmp_path) == Allocation(("node09", "node10"), slots)


def test_ranges_of_hosts():
    assert read_hosts("r[1-2]n[9,11],x", "").hosts == ("r1n9", "r1n11", "r2n9", "r2n11", "x")
    assert len(read_hosts(",".join(f"node{n}" for n in range(999)), "").hosts) == 999


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("b slot=4", "'slot=4' is not a host"),
        ("b 4", "'4' is not a host"),
        ("b:four", "not a host"),
        ("b:0", "0 slots"),
        ("b[4-1]", "rising range"),
        ("b[1-4", "not a host"),
        ("b[1-99999999999]", "more than 100,000"),
        ("$(date)", "not a host"),
        ("-v", "not a host"),
    ],
)
def test_a_bad_host_file_is_refused_by_line(tmp_path, line, message):
    (tmp_path / "hosts").write_text(f"a\n{line}\n")
    with pytest.raises(Refused, match=f"line 2.*{message}"):
        read_hosts(str(tmp_path / "hosts"), "--hosts")
