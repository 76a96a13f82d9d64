"""Placements, the bytes that leave a node under each, and the largest size that fits."""

import json
import re

import pytest

from pgasbench.base.errors import Refused
from pgasbench.stacks.job import Job
from pgasbench.study.cases import plan_cases
from pgasbench.study.composition import compose
from pgasbench.study.memory_limits import require_memory
from pgasbench.study.placements import choose_hosts

POOL = [f"nid{number:03}" for number in (2, 3, 4, 6, 7, 9, 10, 11)]


def cases_of(planner, pattern, variant, *assignments, **options):
    options |= {"variants": [variant]}
    return plan_cases(compose([pattern], options, assignments, planner.patterns), planner)


def test_plan_tells_the_bytes_that_leave_a_node(pgasbench):
    done = pgasbench(
        *("plan", "transpose", "--variant", "get", "--nodes", 16, "--ppn", 4, "--json"),
        *("--set", "grid=64x64x64", "--set", "placement=block,cyclic,slab-on-node,random"),
    )
    cases = {c["parameters"]["placement"]: c for c in json.loads(done.stdout)["cases"]}
    grid = 64**3 * 16
    # On 8x8 ranks, block puts half of an xy group on a node, and cyclic half of a yz group.
    assert {name: case["off_node_bytes"] / grid for name, case in cases.items()} == {
        "block": 1 / 2 + 7 / 8,
        "cyclic": 7 / 8 + 1 / 2,
        "slab-on-node": 15 / 16,
        "random": 1 / 2 + 7 / 8,
    }
    assert cases["slab-on-node"]["parameters"]["procs"] == "4x16"


def test_a_slab_on_a_node_keeps_the_first_stage_there(planner):
    sizes = {"nodes": "64", "ppn": "4"}
    block, slab = cases_of(
        planner, "transpose", "get", "stages=xy", "placement=block,slab-on-node", **sizes
    )
    assert block.leaving_bytes == 0.75 * 128 * 128 * 256 * 16
    assert slab.leaving_bytes == 0


def test_cyclic_placement_brings_partners_together(planner):
    block, cyclic = cases_of(planner, "rate", "put", "placement=block,cyclic", nodes="2", ppn="2")
    assert (block.leaving_bytes, cyclic.leaving_bytes) == (4 * 64 * 8, 0)
    job = Job(4, "cpu", 1, nodes=2, hosts=("a", "b"), cyclic=True)
    assert job.rank_hosts == ("a", "b", "a", "b")


def test_a_random_list_follows_its_seed():
    lists = {choose_hosts(POOL, 4, "random", seed) for seed in range(10)}
    assert len(lists) > 5
    assert all(len(set(hosts) & set(POOL)) == 4 for hosts in lists)
    assert choose_hosts(POOL, 4, "random", 3) == choose_hosts(POOL, 4, "random", 3)


def test_pairs_stay_together_and_lone_nodes_are_dropped():
    hosts = choose_hosts(POOL, 6, "random-pairs", 1)
    assert {hosts[i : i + 2] for i in (0, 2, 4)} == {
        ("nid002", "nid003"),
        ("nid006", "nid007"),
        ("nid010", "nid011"),
    }
    with pytest.raises(Refused, match="only 6 of the 8 have their partner"):
        choose_hosts(POOL, 7, "random-pairs", 1)


@pytest.mark.parametrize(
    ("pattern", "variant", "value", "words"),
    [("rate", "put", "ciclic", "cyclic"), ("halo", "flags", "slab-on-node", "on transpose alone")],
)
def test_bad_placements(planner, pattern, variant, value, words):
    with pytest.raises(Refused, match=words):
        cases_of(planner, pattern, variant, f"placement={value}")


@pytest.mark.parametrize(
    ("pattern", "variant", "size"),
    [
        ("shift", "atomic", "particles=90000000"),
        ("transpose", "get", "grid=1024x512x512"),
        ("halo", "flags", "lattice=64x64x64x144"),
        ("fft", "shared", "arrays=384"),
        ("fft", "local", "shape=960x1000x1024"),
    ],
)
def test_a_refusal_names_the_largest_size_that_fits(planner, pattern, variant, size):
    memory = 2 * 10**9
    with pytest.raises(Refused, match=r"needs [\d.]+ GB") as refusal:
        require_memory(cases_of(planner, pattern, variant, size), memory)
    offered = re.search(r"fits is about (.*);", str(refusal.value))[1].split()
    (case,) = cases_of(planner, pattern, variant, *offered)
    require_memory([case], memory)
    assert 2 * case.memory_bytes > 0.75 * memory
