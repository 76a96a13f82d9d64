"""Lists of hosts, and the allocations of schedulers."""

import pytest

from pgasbench.base.errors import Notice, Refused
from pgasbench.schedulers import allocation, available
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
        ("node09 node10", None),
        ("node09 np=4\nnode10 np=4", 4),
        ("node09*4\nnode10*4", 4),
        ("node09 4 all.q@node09 UNDEFINED\nnode10 4 all.q@node10 <NULL>", 4),
        ("node09:2\nnode09:2\nnode10:8", 4),
        ("node09 max_slots=8 slots=4\nnode10 max-slots=8 slots=4", 4),
        ("node09\nnode09\nnode10", 1),
        ("node09 slots=4\nnode10", 1),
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
        ("node01 idle", "other columns"),
        ("10.0.0.1 node01", "other columns"),
        ("NODELIST", "heading"),
        ("rank 0=a slot=1", "not a host"),
    ],
)
def test_a_bad_host_file_is_refused_by_line(tmp_path, line, message):
    (tmp_path / "hosts").write_text(f"a\n{line}\n")
    with pytest.raises(Refused, match=f"line 2.*{message}"):
        read_hosts(str(tmp_path / "hosts"), "--hosts")


def test_what_a_host_file_says_besides_hosts_and_slots_is_named(tmp_path):
    (tmp_path / "hosts").write_text("a.example:4 binding=user:0,1\nb.example:4 ifhn=b-ib\n")
    with pytest.warns(Notice, match="not binding, ifhn"):
        assert read_hosts("hosts", "", tmp_path) == Allocation(("a.example", "b.example"), 4)


def test_two_names_of_one_host_are_refused():
    with pytest.raises(Refused, match=r"node01 and node01\.site are one host"):
        read_hosts("node01.site,node02,node01", "--hosts")


@pytest.mark.parametrize(
    ("given", "found"),
    [("w.2.example", "w.2.example"), ("W.1", "w.1.example"), ("w", "w"), ("n1.site", "n1")],
)
def test_a_listed_host_takes_the_allocations_spelling_if_it_has_one(monkeypatch, given, found):
    monkeypatch.setenv("SLURM_JOB_NODELIST", "w.[1-2].example,n1")
    assert available([given]).hosts == (found,)


def test_the_launch_node_of_lsf_does_not_compute(monkeypatch):
    monkeypatch.setenv("LSB_MCPU_HOSTS", "batch1 1 c1 42 c2 42")
    with pytest.warns(Notice, match="batch1"):
        assert allocation() == Allocation(("c1", "c2"), 42, scheduler="LSF")
    monkeypatch.setenv("LSB_MCPU_HOSTS", "c1 1 c2 1")
    assert allocation().hosts == ("c1", "c2")


def test_the_allocation_of_grid_engine(monkeypatch, tmp_path):
    lines = ("b 2 all.q@b UNDEFINED", "a 4 all.q@a 0,0:0,1", "b 2 long.q@b UNDEFINED")
    (tmp_path / "pe_hostfile").write_text("\n".join(lines))
    monkeypatch.setenv("PE_HOSTFILE", str(tmp_path / "pe_hostfile"))
    assert allocation() == Allocation(("b", "a"), 4, scheduler="Grid Engine")


def test_a_line_for_each_rank_of_ten_thousand_nodes(monkeypatch, tmp_path):
    (tmp_path / "nodes").write_text("".join(f"x{n}.hsn.site\n" * 104 for n in range(10_000)))
    monkeypatch.setenv("PBS_NODEFILE", str(tmp_path / "nodes"))
    assert (len(allocation().hosts), allocation().ppn) == (10_000, 104)


def test_a_user_before_a_host_is_passed_over_with_a_word(tmp_path):
    (tmp_path / "hosts").write_text("someone@a slots=2\nsomeone@b slots=2\n")
    with pytest.warns(Notice, match="and not user"):
        assert read_hosts("hosts", "--hosts", tmp_path) == Allocation(("a", "b"), 2)
