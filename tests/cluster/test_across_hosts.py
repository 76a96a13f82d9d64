"""One submitted study: every variant, on every stack, inside one host and across two."""

from collections import defaultdict

import pytest

from pgasbench.results.store import read_launches, read_run
from pgasbench.stacks.config import Site
from pgasbench.stacks.discovery import discover

# A folder's name is text, to the shell and to sbatch's patterns for file names.
OUT = "every 'variant' $(touch ran) 100%j"

# What a stack may lack without being at fault.
LACKS = ("built without FFTW", "gives no pointer")

STUDY = """
check_only = true
timeout = 20
cases = [
  { pattern = "latency" },
  { pattern = "rate", set = { size = 1001, window = 3 } },
  { pattern = "halo", set = { lattice = "6x2x4x12" } },
  { pattern = "stencil", set = { local = "5x3", shape = "box", element = 3, reductions = 1 } },
  { pattern = "updates", set = { updates = 20, table = 7, buffer = 4 } },
  { pattern = "shift", set = { particles = 201, drift = 0.3 } },
  { pattern = "shift", variants = "atomic", set = { particles = 900, near = 0.5, radial = 2 } },
  { pattern = "fft", set = { shape = "5x6x7" } },
  { pattern = "transpose", set = { grid = "7x5x11" } },
]
"""

# Beside the stacks that are found: name, the found stack that it needs, and its table.
CONFIGURED = {
    "mpich-srun": ("mpich", 'runtime = "mpi"\nwrapper = "mpicxx.mpich"\nlauncher = "srun"'),
    "upcxx-udp-shared": (
        "upcxx-udp",
        'runtime = "upcxx"\ntransport = "udp"\nenvironment = { GASNET_SUPERNODE_MAXSIZE = 0 }',
    ),
}
STACKS = ("mpich", "openmpi", "oshmem", "sos", "upcxx-udp", *CONFIGURED)


@pytest.fixture(scope="module")
def present():
    found = {stack.name for stack in discover(Site())}
    return [name for name in STACKS if CONFIGURED.get(name, [name])[0] in found]


@pytest.fixture(scope="module")
def submitted(cluster, present):
    """The submission's folder, once its job has ended."""
    tables = (f"[stacks.{name}]\n{CONFIGURED[name][1]}\n" for name in present if name in CONFIGURED)
    (cluster.folder / "my stacks.toml").write_text("".join(tables))
    (cluster.folder / "study.toml").write_text(STUDY)
    cluster.pgasbench(
        *("submit", "study.toml", "--config", "my stacks.toml", "--out", OUT),
        *("--nodes", "2", "--ppn", "1,2", "--partition", "test", "--account", "a $(touch ran)"),
        "--sbatch=--overcommit",  # a host may have only one CPU
        *(f"--stack={name}" for name in present),
    )
    cluster.pgasbench("status", "--wait", OUT, status=None)
    return cluster.folder / OUT


@pytest.fixture(scope="module")
def samples(submitted):
    assert (submitted / "nodes-2").exists(), (submitted / "nodes-2.log").read_text()
    return read_run(submitted / "nodes-2").samples


@pytest.mark.parametrize("ppn", [1, 2])
@pytest.mark.parametrize("name", STACKS)
def test_every_variant_is_right_across_the_hosts(name, ppn, present, samples, planner):
    if name not in present:
        pytest.skip(f"{name} is not installed")
    own = [sample for sample in samples if (sample.stack, sample.ppn) == (name, ppn)]
    able = [s for s in own if s.status != "unsupported" or not any(x in s.reason for x in LACKS)]
    assert [(s.pattern, s.variant, s.status, s.reason) for s in able if s.status != "ok"] == []
    assert {(sample.ranks, sample.hosts) for sample in own} == {(2 * ppn, ("node1", "node2"))}
    assert {(sample.pattern, sample.variant) for sample in own} == {
        (pattern.name, variant.name)
        for pattern in planner.patterns
        for variant in pattern.variants
        if own[0].runtime in variant.runtimes
    }


def test_the_digests_are_those_of_one_host(cluster, samples, pgasbench):
    study, near = cluster.folder / "study.toml", cluster.folder / "near"
    done = pgasbench("run", study, "--stack", "openmpi", "--ranks", "2,4", "--out", near)
    assert done.returncode == 0, done.stdout + done.stderr
    expected = {s.problem: s.digest for s in read_run(near).samples if s.status == "ok"}
    found = defaultdict(set)
    for sample in (sample for sample in samples if sample.status == "ok"):
        found[sample.problem].add(sample.digest)
    assert found == {problem: {digest} for problem, digest in expected.items()}


def test_timed_cases_take_turns_across_the_hosts_and_name_their_transport(cluster):
    cluster.pgasbench(
        *("submit", "halo", "--stack", "openmpi", "--nodes", "2", "--ppn", "1", "--launches", "1"),
        *("--out", "timed"),
    )
    cluster.pgasbench("status", "--wait", "timed")
    timed = read_run(cluster.folder / "timed" / "nodes-2").samples
    assert {(s.status, "over sockets" in s.marks) for s in timed} == {("ok", True)}
    (transport,) = {sample.transport for sample in timed}
    assert transport.startswith("sockets over ")
    assert transport != "sockets over lo"
    primitives = read_run(cluster.folder / "timed" / "nodes-2").primitives
    assert {(each.status, each.nodes) for each in primitives} == {("ok", 2)}
    told = cluster.pgasbench("report", "timed")
    assert told.index("Use ") < told.index("flags against barrier") < told.index("Recommended")


def test_status_and_report_follow_the_submission(cluster, submitted, samples):
    status = cluster.pgasbench("status", OUT)
    assert "finished" in status
    assert f"{len(samples)}/{len(samples)}" in status
    assert "nothing was sent" in cluster.pgasbench("resubmit", OUT)
    assert (submitted / "nodes-2.log").read_text()
    assert list(cluster.folder.rglob("ran")) == []
    assert cluster.leftovers() == ""


@pytest.mark.parametrize("name", STACKS)
def test_the_payload_crosses_the_network(name, cluster, present, submitted):
    """Outside Slurm, so that the launchers reach the second host by ssh."""
    if name not in present:
        pytest.skip(f"{name} is not installed")
    before = cluster.packets()
    allocate = ("salloc", "--nodes=2", "--exclusive") if name == "mpich-srun" else ()
    cluster.pgasbench(
        *("run", "rate", "--variant", "put", "--set", "size=64KiB", "--set", "window=64"),
        *("--check-only", "--hosts", "node[1-2]", "--ppn", "1", "--stack", name),
        *("--config", "my stacks.toml", "--timeout", "10", "--out", f"ssh-{name}"),
        within=allocate,
    )
    (sample,) = read_run(cluster.folder / f"ssh-{name}").samples
    assert (sample.status, sample.hosts) == ("ok", ("node1", "node2"))
    # Six checked steps of 64 messages, and no packet holds more than 64 KiB.
    assert cluster.packets() - before >= 6 * 64


def test_ranks_run_where_the_placement_says(cluster, submitted):
    cluster.pgasbench(
        *("run", "transpose", "--variant", "alltoallv", "--set", "grid=7x5x11", "--check-only"),
        *("--set", "placement=cyclic,slab-on-node", "--ppn", "2", "--timeout", "20"),
        *("--stack", "mpich", "--stack", "openmpi", "--stack", "mpich-srun"),
        *("--config", "my stacks.toml", "--out", "placed"),
        within=("salloc", "--nodes=2", "--exclusive"),
    )
    run = cluster.folder / "placed"
    nodes = {each.log: [rank.node for rank in each.placement] for each in read_launches(run)}
    found = [(s.parameters["placement"], nodes[s.log]) for s in read_run(run).samples]
    assert sorted(found) == [("cyclic", [0, 1, 0, 1])] * 3 + [("slab-on-node", [0, 0, 1, 1])] * 3
