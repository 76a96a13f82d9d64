"""From what the user types to cases."""

import pytest

from pgasbench.base.errors import Refused
from pgasbench.schedulers import allocation
from pgasbench.schedulers.hosts import Allocation
from pgasbench.stacks.config import Site
from pgasbench.study import sweeps
from pgasbench.study.cases import plan_cases
from pgasbench.study.composition import compose
from pgasbench.study.memory_limits import require_memory, require_room
from pgasbench.study.request import Request, fit_suites, make_plan
from pgasbench.study.study import Study, suites


@pytest.fixture
def plan(planner):
    def plan(*targets, assign=(), **options):
        study = compose([str(target) for target in targets], options, assign, planner.patterns)
        return plan_cases(study, planner)

    return plan


@pytest.mark.parametrize(
    ("sweep", "kind", "values"),
    [
        ("8, 64,8", "bytes", ["8", "64"]),
        ("1k..4 KiB", "bytes", ["1024", "2048", "4096"]),
        ("1k..4k", "count", ["1000", "2000", "4000"]),
        ([3, "5..21"], "count", ["3", "5", "10", "20"]),
        (0.5, "real", ["0.5"]),
    ],
)
def test_sweeps(sweep, kind, values):
    assert sweeps.expand(sweeps.split(sweep), kind) == values


def test_spellings_of_one_value_are_one_case(plan):
    (case,) = plan("rate", variants=["put"], assign=["SIZE=4096,4k,4 KiB"])
    assert case.parameters["size"] == 4096


def test_a_variant_gets_only_its_own_parameters(plan):
    cases = plan("transpose", variants=["put,alltoallv"], assign=["order=same,random"])
    assert sorted((case.variant, case.parameters.get("order")) for case in cases) == [
        ("alltoallv", None),
        ("put", "random"),
        ("put", "same"),
    ]


def test_options_override_a_suite(plan):
    cases = plan("quick", variants=["atomic"], ranks="3,5", assign=["particles=100"])
    assert [(case.ranks, case.parameters["particles"]) for case in cases] == [(3, 100), (5, 100)]


@pytest.mark.parametrize("suite", suites())
def test_the_project_s_own_patterns_have_a_suite_to_themselves(plan, suite):
    own = {"stencil", "halo", "latency", "updates"}
    papers = {"rate", "halo", "shift", "transpose"}
    assert {case.pattern for case in plan(suite)} == (own if suite == "applications" else papers)


def test_a_stored_study_gives_the_same_cases(planner):
    study = compose(["quick"], {"seed": 5, "hosts": "a:2,b:2"}, ["size=8..32"], planner.patterns)
    study, _ = fit_suites(study, planner)
    assert Study.model_validate(study.model_dump(mode="json")) == study


@pytest.mark.parametrize("ranks", ["4", "[4]", '"4"', '"4,4"'])
def test_a_study_file_as_people_type_it(plan, tmp_path, ranks):
    lines = [
        "\ufeff# mine",
        f"ranks = {ranks}",
        'launches =\u00a0"3"',
        "",
        "[[cases]]",
        'pattern = "halo"',
        'set.local = "4X4X4X4"',
    ]
    (tmp_path / "my study.toml").write_bytes("\r\n".join(lines).encode())
    assert plan(tmp_path / "my study.toml") == plan("halo", ranks=4, assign=["local=4x4x4x4"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('rank = 2\n[[cases]]\npattern = "halo"', "Did you mean 'ranks'"),
        ('[[cases]]\npatern = "halo"', "Did you mean 'pattern'"),
        ('[[cases]]\npattern = "hallo"', "Did you mean 'halo'"),
        ('[[cases]]\npattern = "halo"\nset.locl = "4x4x4x4"', "Did you mean 'local'"),
        ('[[cases]]\npattern = "halo"\nranks = 0', "cases #1 ranks"),
        ('[[cases]]\npattern = "halo"\nset.work = []', "cases #1 set.work"),
        ('seed = 1\nSeed = 2\n[[cases]]\npattern = "halo"', "'seed' is given twice"),
        ('hosts = 4\n[[cases]]\npattern = "halo"', "bad.toml, hosts"),
        ('bind = "socket"\n[[cases]]\npattern = "halo"', "'spread' or 'none'"),
        pytest.param("ranks = " + "[" * 5000, "bad.toml", id="nested"),
        ("launches = true", "launches: give a number"),
        ("ranks = 2", "lists no case"),
        ("ranks = = 2", "line 1"),
        pytest.param("#" * 2**21, "larger than 1 MiB", id="huge"),
    ],
)
def test_a_bad_study_file_is_refused(plan, tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(Refused, match=message):
        plan(tmp_path / "bad.toml")


@pytest.mark.parametrize(
    ("assign", "message"),
    [
        (["size"], "has no value"),
        (["size="], "empty value"),
        (["size=8:window=1"], "colon"),
        (["size=8\n2 halo/flags"], "control character"),
        (["size=64..8"], "backwards"),
        (["size=0..8"], "positive"),
        (["size=8", "size=16"], "twice"),
        (["sise=8"], "Did you mean 'size'"),
        ([f"{name}={','.join(map(str, range(1, 400)))}" for name in ("size", "window")], "100,000"),
    ],
)
def test_a_bad_assignment_is_refused(plan, assign, message):
    with pytest.raises(Refused, match=message):
        plan("rate", assign=assign)


def test_studies_that_disagree_need_an_option(plan, tmp_path):
    (tmp_path / "mine.toml").write_text('timeout = 5\n[[cases]]\npattern = "halo"')
    with pytest.raises(Refused, match="different values for timeout"):
        plan("papers", tmp_path / "mine.toml")
    assert plan("papers", tmp_path / "mine.toml", timeout=9)


def test_memory_is_judged_per_node(plan):
    (case,) = plan("shift", ranks=4, variants=["lock"])
    require_memory([case], 8 * case.memory_bytes)
    with pytest.raises(Refused, match="GB of memory"):
        require_memory([case], 3 * case.memory_bytes)
    require_memory(plan("shift", ranks=4, nodes=4, variants=["lock"]), 3 * case.memory_bytes)


def sizes(cases):
    return sorted({(case.ranks, case.nodes, case.layout.ppn) for case in cases})


@pytest.fixture
def slurm(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_NODELIST", "N[08-11]")
    monkeypatch.setenv("SLURM_TASKS_PER_NODE", "6(x3),4")
    monkeypatch.setenv("SLURM_JOB_CPUS_PER_NODE", "8(x4)")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "128")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [(2, 1, 2)]),
        ({"ppn": "2,4"}, [(2, 1, 2), (4, 1, 4)]),
        ({"nodes": "2..4"}, [(2, 2, 1), (4, 4, 1)]),
        ({"nodes": "1,2", "ppn": "2,4"}, [(2, 1, 2), (4, 1, 4), (4, 2, 2), (8, 2, 4)]),
        ({"ranks": 8, "nodes": "1,2"}, [(8, 1, 8), (8, 2, 4)]),
        ({"ranks": "2..8", "ppn": 4}, [(2, 1, 2), (4, 1, 4), (8, 2, 4)]),
        ({"ranks": 4, "nodes": "1,2", "ppn": "2,4"}, [(4, 1, 4), (4, 2, 2)]),
        ({"hosts": "a,b"}, [(2, 2, 1)]),
        ({"hosts": "a:4,b:6"}, [(8, 2, 4)]),
        ({"hosts": "n[1-4]", "ranks": "2,8"}, [(2, 2, 1), (8, 4, 2)]),
    ],
)
def test_two_counts_give_the_third(plan, options, expected):
    assert sizes(plan("quick", variants=["put"], **options)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranks": 6, "nodes": 2, "ppn": 2}, "ranks = nodes x ppn"),
        ({"ranks": 4, "nodes": "2,3", "ppn": 2}, "contradicts"),
        ({"ranks": 6, "nodes": 4}, "evenly over 4 nodes"),
        ({"ranks": 6, "ppn": 4}, "whole nodes"),
        ({"nodes": "1m", "ppn": "1m"}, "Choose fewer"),
        (dict.fromkeys(("nodes", "ppn"), tuple(range(1, 999))), "100,000"),
    ],
)
def test_contradictory_counts_are_refused(plan, options, message):
    with pytest.raises(Refused, match=message):
        plan("rate", **options)


def test_options_displace_only_the_counts_that_they_must(plan, tmp_path):
    (tmp_path / "s.toml").write_text('ranks = 8\n[[cases]]\npattern = "rate"\nppn = 4')
    assert sizes(plan(tmp_path / "s.toml")) == [(8, 2, 4)]
    assert sizes(plan(tmp_path / "s.toml", ppn=2)) == [(8, 4, 2)]
    assert sizes(plan(tmp_path / "s.toml", nodes=1)) == [(4, 1, 4)]
    assert sizes(plan(tmp_path / "s.toml", ranks=6, nodes=3)) == [(6, 3, 2)]


def test_an_allocation_gives_the_defaults(plan, slurm):
    assert allocation() == Allocation(("N08", "N09", "N10", "N11"), 4, 8, 2**30, "Slurm")
    assert sizes(plan("rate")) == [(16, 4, 4)]
    assert sizes(plan("rate", nodes=2)) == [(8, 2, 4)]
    assert sizes(plan("rate", ppn=1)) == [(4, 4, 1)]
    assert sizes(plan("rate", hosts="n09")) == [(4, 1, 4)]


@pytest.mark.parametrize(
    ("options", "assign", "message"),
    [
        ({"nodes": 8}, [], "need 8 nodes, and there are only 4"),
        ({"hosts": "n08,n12"}, [], "n12, outside this allocation"),
        ({"hosts": "n08:2", "ppn": 4}, [], "2 slots"),
        ({"ppn": 16, "bind": "Core"}, [], "a node has 8"),
        ({}, ["local=64x64x64x64"], "the allocation gives 1.1 GB"),
    ],
)
def test_what_the_hosts_cannot_hold_is_refused(planner, slurm, options, assign, message):
    study = compose(["halo"], options, assign, planner.patterns)
    with pytest.raises(Refused, match=message):
        require_room(plan_cases(study, planner), study)


def test_keys_in_any_case_and_a_host_file_beside_the_study(plan, tmp_path):
    (tmp_path / "nodes").write_text("a:2\nb:2")
    text = 'Hosts = "nodes"\nCheck-Only = true\n[[Cases]]\nPATTERN = "Rate"\nSet.Size = "4 KiB"'
    (tmp_path / "s.toml").write_text(text)
    assert plan(tmp_path / "s.toml") == plan("rate", nodes=2, ppn=2, assign=["size=4096"])


@pytest.mark.parametrize(
    ("target", "options", "note"),
    [
        ("latency", {"variants": "put", "set": ["size=4KiB"]}, "--set size has no effect"),
        ("stencil", {"set": ["local=128,128,128"]}, "write local=128x128x128"),
        ("stencil", {"set": ["local=4x4,8x8", "placement=block"]}, None),
        ("latency", {"set": ["size=4KiB"]}, None),
    ],
)
def test_a_setting_that_is_probably_a_slip_gets_a_note(planner, target, options, note):
    said = []
    make_plan(Request([target], options), planner, Site(None, False, said.append))
    assert [note in line for line in said] == ([True] if note else [])
