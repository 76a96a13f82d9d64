"""Peers are read rightly or reported as absent, and ratios point the right way."""

from dataclasses import replace
from pathlib import Path

import pytest

from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.statistics import Estimate
from pgasbench.base.errors import Refused
from pgasbench.bench import memory, osu, page, peers, targets, workload
from pgasbench.bench.foreign import PeerSample, launch_peer
from pgasbench.bench.measurements import Measurements, Missing, MissingKind, Side
from pgasbench.bench.targets import BenchRow, Target
from pgasbench.stacks.runtimes.sos import PUT_SIGNAL
from synthetic import launches, run

RECORDED = Path(__file__).parents[1] / "recorded"


def ours(problem, variant, stack, times, **changes):
    fields = {"pattern": problem.pattern, "parameters": dict(problem.setting)}
    return launches(variant, stack, times, **fields | changes)


def theirs(name, stack, times):
    return [
        PeerSample(peer=name, stack=stack, round=turn, seconds=time, reason="" if time else "bad")
        for turn, time in enumerate(times)
    ]


def measured(samples, peer_samples=(), absent=()):
    return Measurements(gather([run(samples)]), peer_samples, absent)


def row_with(rows, peer):
    return next(row for row in rows if row.baseline.peer == peer)


@pytest.mark.parametrize(("name", "size"), [("osu_bibw", 8), ("osu_put_bibw", 65536)])
def test_osu_bandwidth_becomes_the_time_of_a_window_each_way(name, size):
    output = (RECORDED / f"{name}.txt").read_text()
    megabytes_per_second = float(output.split()[-1])
    assert 128 * size / osu.read_bandwidth(size, output) == pytest.approx(
        1e6 * megabytes_per_second
    )
    assert osu.read_bandwidth(2 * size, output) is None
    assert osu.read_bandwidth(size, output * 2) is None


def test_each_version_of_histo_is_read_and_none_after_a_failed_check():
    output = (RECORDED / "histo.txt").read_text()
    printed = [float(line.split()[1]) for line in output.splitlines() if " seconds " in line]
    assert [peers.read_bale(model, output) for model in peers.BALE_MODELS] == printed
    assert peers.read_bale("AGP", output + "FAILED!!!! total errors = 1\n") is None


def test_a_folder_without_bale_for_our_openshmem_is_refused(tmp_path):
    with pytest.raises(Refused, match="no histo under"):
        list(peers.find_bale(str(tmp_path), []))
    (tmp_path / "histo").touch()
    with pytest.raises(Refused, match="own oshcc"):
        list(peers.find_bale(str(tmp_path), []))


def test_prk_counts_only_when_it_validates():
    output = (RECORDED / "prk.txt").read_text()
    assert peers.read_prk(output) == float(output.split()[-1])
    assert peers.read_prk(output.replace("Solution validates", "ERROR")) is None
    assert 0.999 < 8 * peers.PRK_ORDER**2 / peers.MATRIX_BYTES <= 1


def test_ratios_pair_by_round_and_take_the_fastest_of_each_side():
    drift = [1, 2, 3, 4, 5, 6]
    found = measured(
        [
            *ours(workload.TRANSPOSE, "direct", "oshmem", drift),
            *ours(workload.TRANSPOSE, "direct", "mpich", [2 * time for time in drift]),
        ],
        [
            *theirs("fftw", "openmpi", [5 * time for time in drift]),
            *theirs("copy", "mpich", [time / 2 for time in drift]),
            *theirs("copy", "openmpi", drift),
        ],
    )
    fftw = row_with(targets.speed_rows(found), "fftw")
    assert (fftw.ratio, fftw.is_met, fftw.ours.stack) == (Estimate(5, (5, 5)), True, "oshmem")
    copy = row_with(targets.time_rows(found), "copy")
    assert (copy.ratio, copy.is_met) == (Estimate(2, (2, 2)), False)
    assert not any(row.is_within_noise or row.is_suspicious for row in (fftw, copy))


def test_osu_is_compared_on_the_same_library_only():
    found = measured(
        ours(workload.RATES[8], "two-sided", "mpich", [1] * 6),
        [*theirs("osu_bibw-8", "mpich", [2] * 6), *theirs("osu_bibw-8", "openmpi", [0.1] * 6)],
    )
    row = row_with(targets.speed_rows(found), "osu_bibw-8")
    assert (row.ratio.value, row.is_met, row.is_suspicious) == (2, True, True)


def test_atomic_meets_bale_s_agp_and_aggregated_its_fastest():
    times = {"AGP": 8, "Exstack": 4, "Exstack2": 3, "Conveyor": 5}
    found = measured(
        [
            *ours(workload.UPDATES, "atomic", "oshmem", [10] * 6),
            *ours(workload.UPDATES, "aggregated", "oshmem", [2] * 6),
        ],
        [
            sample
            for model, time in times.items()
            for sample in theirs(peers.bale_name(model), "oshmem", [time] * 6)
        ],
    )
    rows = [row_with(targets.speed_rows(found), name) for name in ("histo-AGP", "histo-Exstack2")]
    assert [(row.ratio.value, row.is_met) for row in rows] == [(0.8, False), (1.5, True)]


@pytest.mark.parametrize(
    ("ratio", "target", "cells"),
    [
        (Estimate(2, (2, 2)), Target(low=1), "at least 1 | met"),
        (Estimate(1.1, (0.9, 1.2)), Target(low=1), "at least 1 | met, within the noise"),
        (Estimate(2), Target(high=1.5), "at most 1.5 | missed"),
        (Estimate(1), Target(0.8, 1.2), "0.8 to 1.2 | met"),
        (Estimate(2), targets.OSU_RATE, "at least 0.95 | met, above 1.15"),
        (Estimate(2), None, "none | "),
    ],
)
def test_a_ratio_is_worded_beside_its_target(ratio, target, cells):
    row = BenchRow(Side("a", {0: 2.0}, stack="sos"), Side("b", memory_bytes=10**7), ratio, target)
    line = page.table([row]).splitlines()[-1]
    assert line.startswith("| a on sos: 2 s | b: 10 MB | ")
    assert line.endswith(f" | {cells} |")


@pytest.mark.parametrize(
    ("missing", "cell"),
    [
        (Missing(MissingKind.NO_STACK), "no stack in use has it"),
        (Missing(MissingKind.CASE_NOT_TIMED, "wrong: slot 3"), "wrong: slot 3"),
        (Missing(MissingKind.PEER_FAILED, "x|y\n<z>"), "failed: x\\|y &lt;z>"),
        (Missing(MissingKind.PEER_ABSENT, "no tree"), "absent: no tree"),
        (Missing(MissingKind.PEER_NOT_RUN), "absent: it did not run"),
        (Missing(MissingKind.NO_MEMORY_BASELINE), "the baseline was not measured"),
    ],
)
def test_why_a_ratio_is_missing_is_worded_and_stays_in_its_cell(missing, cell):
    row = BenchRow(Side("a"), Side("b", missing=missing), None, None)
    assert page.table([row]).splitlines()[-1] == f"| a | b |  | none | {cell} |"


def test_a_baseline_s_time_is_its_one_record():
    line = '{"record":"baseline","seconds":0.25}\n'
    assert peers.read_baseline(f"a warning\n{line}") == 0.25
    assert peers.read_baseline(line * 2) is None
    assert peers.read_baseline("a warning\n") is None


def test_absent_and_failed_peers_give_no_ratio():
    found = measured(
        ours(workload.TRANSPOSE, "direct", "mpich", [1] * 6),
        theirs("fftw", "openmpi", [9] * 5 + [None]),
        list(peers.find_prk(None, [])),
    )
    failed, absent = (row_with(targets.speed_rows(found), name) for name in ("fftw", "prk-MPI1"))
    assert (failed.ratio, failed.missing) == (None, Missing(MissingKind.PEER_FAILED, "bad"))
    no_tree = Missing(MissingKind.PEER_ABSENT, "no tree was named (--prk)")
    assert (absent.ratio, absent.missing) == (None, no_tree)


def test_memory_is_net_of_the_empty_launch(planner):
    (case,) = workload.SHIFT_AS_PRINTED.cases(planner, ["atomic"])
    footprint = memory.Footprint(case=case, stack="s", peak_bytes=226_000_000, empty_bytes=10**7)
    data, plan = targets.memory_rows([footprint], planner.patterns)
    assert (data.ratio.value, data.is_met) == (1.5, True)
    assert plan.ratio.value == 108e6 / case.memory_bytes


def test_the_sampler_reads_pss_and_ignores_a_lone_spike():
    assert memory.proportional_bytes("Rss:  9 kB\nPss:  5 kB\nPss_Anon:  2 kB\n") == 5120
    assert memory.steady_peak([1, 10, 10, 15, 0]) == 10


def test_every_problem_is_spelt_as_the_planner_spells_it(planner):
    grown = [problem for _, *pair in workload.GROWTH for problem in pair]
    fixed = [problem for problem, _ in workload.FIXED]
    for problem in (*workload.SCREENED, *workload.PAPERS, *grown, *fixed):
        assert all(map(problem.covers, problem.cases(planner))), problem


def test_splice_replaces_only_what_is_between_the_markers(tmp_path):
    file = tmp_path / "page.md"
    file.write_text(f"a\n{page.BEGIN}\nold\n{page.END}\nb\n")
    page.splice(file, "new\n")
    assert file.read_text() == f"a\n{page.BEGIN}\n\nnew\n\n{page.END}\nb\n"
    file.write_text(f"{page.END}\n{page.BEGIN}\n")
    with pytest.raises(Refused, match="no place"):
        page.splice(file, "new\n")


@pytest.mark.per_stack
def test_osu_must_load_the_library_of_its_stack(stacks, tmp_path):
    mpi = [usable for usable in stacks.values() if usable.stack.runtime == "mpi"]
    name = mpi[0].stack.name
    assert all(isinstance(peer, peers.Absent) for peer in osu.find_osu([], mpi))
    with pytest.raises(Refused, match="no osu_bibw"):
        list(osu.find_osu([str(tmp_path)], mpi))
    for program in "osu_bibw", "osu_put_bibw":
        (tmp_path / program).symlink_to(mpi[0].binary)
    found = [peer for peer in osu.find_osu([str(tmp_path)], mpi) if isinstance(peer, peers.Peer)]
    assert [peer.stack.name for peer in found] == [name] * 4
    (tmp_path / "osu_bibw").unlink()
    (tmp_path / "osu_bibw").symlink_to("/bin/sh")
    with pytest.raises(Refused, match=f"not linked to the library of {name}"):
        list(osu.find_osu([f"{name}={tmp_path}"], mpi))


@pytest.fixture(scope="module")
def baselines(stacks, tmp_path_factory):
    return list(peers.build_baselines(list(stacks.values()), tmp_path_factory.mktemp("built")))


@pytest.mark.parametrize(("name", "size"), [("copy", 1001), ("shift", 1001), ("fftw", 33)])
@pytest.mark.per_stack
def test_a_baseline_passes_its_own_check(baselines, tmp_path, name, size):
    if absent := [
        peer for peer in baselines if isinstance(peer, peers.Absent) and peer.peer == name
    ]:
        assert name == "fftw", absent
        pytest.skip(absent[0].reason)
    peer = next(peer for peer in baselines if isinstance(peer, peers.Peer) and peer.name == name)
    (tmp_path / "logs").mkdir()
    assert launch_peer(replace(peer, arguments=(str(size),)), 0, tmp_path).reason == ""
    refused = launch_peer(replace(peer, arguments=("0",)), 1, tmp_path)
    assert refused.seconds is None
    assert refused.reason.startswith("exit status")


def test_put_with_signal_is_switched_on_only_where_it_was_seen_to_work(usable):
    works = PUT_SIGNAL.name in usable.info.capabilities
    expected = str(int(works)) if usable.stack.runtime == "shmem" else None
    assert usable.stack.environment.get(PUT_SIGNAL.variable) == expected


@pytest.mark.parametrize(
    ("program", "row", "nanoseconds"),
    [
        ("osu_latency", "8                       0.1663", 332.6),
        ("osu_fop_latency", "1                       0.0866", 86.6),
        ("osu_barrier", "           0.24", 240),
        ("osu_oshm_put", "4        0.0237\n8        0.0244\n128      0.0251", 24.4),
        ("osu_oshm_atomics", "shmem_int_fadd  33.3  0.0300\nshmem_longlong_fadd  50.0  0.0200", 20),
        ("osu_oshm_get", "8                       0.02", None),
    ],
)
def test_osu_latencies_become_a_step_s_unless_they_have_one_digit(program, row, nanoseconds):
    (counterpart,) = (other for other in osu.COUNTERPARTS if other.program == program)
    seconds = counterpart.read(f"# Size     Avg Latency(us)\n{row}\n")
    assert seconds == (None if nanoseconds is None else pytest.approx(nanoseconds * 1e-9))


def test_a_latency_misses_its_target_on_either_side_of_osu_s():
    found = measured(
        [
            *ours(workload.LATENCY, "put", "oshmem", [1] * 6),
            *ours(workload.LATENCY, "get", "oshmem", [1] * 6),
        ],
        [*theirs("osu_oshm_put", "oshmem", [1.1] * 6), *theirs("osu_oshm_get", "oshmem", [2] * 6)],
    )
    rows = (row_with(targets.speed_rows(found), f"osu_oshm_{name}") for name in ("put", "get"))
    assert [row.is_met for row in rows] == [True, False]
