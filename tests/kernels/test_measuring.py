"""How common/ times, places and traces ranks, and reads energy counters."""

import pytest

pytestmark = pytest.mark.compiles


def test_energy_counts_packages_and_memory_across_a_wrap(program, tmp_path, monkeypatch):
    monkeypatch.setenv("PGASBENCH_SYSFS", str(tmp_path))
    assert "neither powercap nor pm_counters" in program("energy")["lack"]
    counters = {}
    for zone, name in {"0": "package-0", "0:0": "core", "0:1": "dram", "1": "psys"}.items():
        folder = tmp_path / f"class/powercap/intel-rapl:{zone}"
        folder.mkdir(parents=True)
        (folder / "name").write_text(name)
        (folder / "max_energy_range_uj").write_text("10000000")
        counters[name] = folder / "energy_uj"
        counters[name].write_text("9000000")
    steps = [word for counter in counters.values() for word in (counter, 9500000, counter, 2000000)]
    assert program("energy", *steps) == {"joules": pytest.approx(2 * 3), "lack": ""}
    counters["dram"].unlink()
    assert "not readable" in program("energy")["lack"]

    cray = tmp_path / "cray/pm_counters/energy"
    cray.parent.mkdir(parents=True)
    cray.write_text("100 J 5 us")
    assert program("energy", cray, "350 J 9 us") == {"joules": 250, "lack": ""}


def test_a_rank_that_shares_its_core_runs_between_two_yields(program):
    assert program("sharing") == 100


@pytest.fixture(scope="module")
def timing(program):
    return program("timing")


def test_variants_take_turns_batch_by_batch(timing):
    """Each turn is a step that warms the caches and a batch of one. The last one times phases."""
    assert timing["turns"]["steps"] == "PPPPPPp" + "GGGGGGg" + "ppgg" * 5 + "ppP" + "ggG"
    assert len(timing["turns"]["batches"]) == 5


def test_a_brief_launch_checks_two_steps_and_has_the_same_digest(timing):
    assert timing["brief"]["steps"] == "PP" + "p" * 7
    assert timing["brief"]["digest"] == timing["turns"]["digest"]


def test_a_slow_case_checks_two_steps_and_times_one(timing):
    assert (timing["slow"]["steps"], len(timing["slow"]["batches"])) == ("PPp", 1)
    assert timing["slow"]["digest"] == timing["turns"]["digest"]


def test_steps_between_barriers_count_by_the_slowest_rank_of_each(timing):
    assert timing["slowest"] >= 0.02  # either rank's own sum is half that


def test_progress_is_paced_and_has_a_phase_unless_the_step_is_checked(timing):
    paced = timing["timed_progress"]
    assert 1 <= paced["calls"] == paced["as_phase"] < 500
    assert timing["checked_progress"] == {"calls": 1000, "as_phase": 0}


def test_a_poll_in_which_the_library_moves_data_counts_as_transfer(timing):
    assert (timing["polls"][0], timing["polls"][2]) == ("progress", "transfer")


@pytest.fixture
def node(tmp_path, monkeypatch):
    """Describes a node whose domains have these CPUs. Its second threads follow all first ones."""

    def describe(*domains):
        system, cores = tmp_path / "devices/system", sum(map(len, domains))
        files = {"node/online": f"0-{len(domains) - 1}"}
        for number, own in enumerate(domains):
            files[f"node/node{number}/cpulist"] = ",".join(f"{c},{c + cores}" for c in own)
        for cpu in range(2 * cores):
            siblings = f"{cpu % cores},{cpu % cores + cores}"
            files[f"cpu/cpu{cpu}/topology/thread_siblings_list"] = siblings
        for name, text in files.items():
            (system / name).parent.mkdir(parents=True, exist_ok=True)
            (system / name).write_text(f"{text}\n")
        monkeypatch.setenv("PGASBENCH_SYSFS", str(tmp_path))

    return describe


def test_32_ranks_on_128_cores(program, node):
    node(*(range(16 * domain, 16 * domain + 16) for domain in range(8)))
    assert program("cpus", "0-255", 32, "compact") == {"cpus": list(range(32)), "domains": "0-1"}
    spread = [16 * domain + core for domain in range(8) for core in range(4)]
    assert program("cpus", "0-255", 32, "spread") == {"cpus": spread, "domains": "0-7"}


@pytest.mark.parametrize(
    ("allowed", "ranks", "how", "cpus"),
    [
        ("0-7", 2, "compact", [0, 2]),
        ("0-7", 3, "spread", [0, 2, 1]),
        ("0-7", 6, "spread", [0, 2, 4, 1, 3, 5]),
        ("0,4,6", 2, "compact", [0, 6]),
        ("0-1", 3, "compact", []),
    ],
)
def test_cpus_that_are_numbered_across_the_sockets(program, node, allowed, ranks, how, cpus):
    node([0, 2], [1, 3])
    assert program("cpus", allowed, ranks, how)["cpus"] == cpus


def test_only_rank_0_holds_the_spans_of_all(program):
    gathered = program("gather", 31, 180_000)
    assert gathered["whole"]
    assert gathered["held"] <= 2**20
