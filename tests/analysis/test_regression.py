"""`compare` is seldom fooled, can fail, and says so when it could not have."""

import json
import random
import re
import shutil
import tracemalloc
from functools import partial

import pytest
from scipy.stats import mannwhitneyu
from typer.testing import CliRunner

from noise import NOISES
from pgasbench.analysis.regression import RISK, judge
from pgasbench.analysis.statistics import outer_rank, unpaired_ratio
from pgasbench.base.errors import Refused
from pgasbench.cli import app
from pgasbench.results.records import StackInfo
from synthetic import launches, write_run


def verdict_of(before, after, cases, margin):
    alone, among_all = (unpaired_ratio(before, after, risk) for risk in (RISK, RISK / cases))
    return judge(alone, among_all, margin)


@pytest.mark.parametrize(("one", "other"), [(4, 4), (6, 6), (6, 15), (20, 17), (52, 50)])
@pytest.mark.parametrize("risk", [0.05, 0.0005])
def test_the_interval_inverts_scipys_exact_test(one, other, risk):
    def chance_of(inverted):
        whole, rest = divmod(inverted, other)
        low = [other + k for k in range(whole)] + [rest - 0.5]
        low += [-1 - k for k in range(one - len(low))]
        return mannwhitneyu(low, range(other), method="exact").pvalue

    rank = outer_rank(one, other, risk)
    assert rank == 0 or chance_of(rank - 1) <= risk
    assert chance_of(rank + (15 if one > 50 else 0)) > risk


@pytest.mark.parametrize("noise", ["skewed", "clusters 50%", "clusters 80%"])
@pytest.mark.parametrize(("cases", "count"), [(8, 6), (30, 8)])
def test_a_stack_against_itself_raises_few_false_alarms(noise, cases, count):
    draw, chance, runs = NOISES[noise], random.Random(1), 500

    def alarm():
        before, after = ([draw(chance) for _ in range(count)] for _ in "AB")
        return verdict_of(before, after, cases, 0) in ("slower", "faster")

    assert 0 < sum(any(alarm() for _ in range(cases)) for _ in range(runs)) <= 0.05 * runs


@pytest.fixture
def stored(tmp_path):
    chance = random.Random(1)

    def write(
        cases, count=6, first=1, stack="mpich", noise="skewed", status="ok", spread=1, **info
    ):
        samples = []
        for size in range(cases):
            times = [
                (first if size == 0 else 1) * NOISES[noise](chance) ** spread for _ in range(count)
            ]
            samples += launches("put", stack, times, parameters={"size": size}, status=status)
        return write_run(tmp_path / str(chance.random()), samples, **info)

    return write


def compare(*arguments):
    return CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False)


def check(before, after):
    return compare(before, after, "--fail-if-slower", "10%")


def test_a_doubled_time_fails_and_an_equal_or_halved_one_passes(stored):
    stored = partial(stored, spread=0.1)
    before = stored(10, 10)
    assert [check(before, stored(10, 10, by)).exit_code for by in (2, 1, 0.5)] == [1, 0, 0]
    cases = json.loads(compare(before, stored(10, 10, 2), "--json").stdout)["cases"]
    assert [case["verdict"] for case in cases] == ["slower", *["no clear change"] * 9]
    assert cases[0]["interval"][0] < 2 < cases[0]["interval"][1]


@pytest.mark.parametrize("noise", ["skewed", "clusters 80%"])
def test_short_runs_name_the_launches_that_then_decide(stored, noise):
    done = check(stored(4, 3, noise=noise), stored(4, 3, noise=noise))
    assert done.exit_code == 3
    assert "In 4 of 4 comparisons, B may or may not be more than 10% slower" in done.stderr
    count = int(re.search(r"--launches (\d+)", done.stderr)[1])
    assert 6 <= count <= 500
    longer = partial(stored, 1, count, noise=noise)
    assert [check(longer(), longer(by)).exit_code for by in (1, 2)] == [0, 1]


@pytest.mark.parametrize("noise", ["skewed", "clusters 50%", "clusters 80%"])
@pytest.mark.parametrize("count", [4, 6, 20])
def test_a_case_just_beyond_the_margin_seldom_passes(noise, count):
    draw, chance, runs = NOISES[noise], random.Random(1), 1000

    def passes():
        before, after = ([by * draw(chance) for _ in range(count)] for by in (1, 1.11))
        return verdict_of(before, after, 50, 0.1) in ("no clear change", "faster")

    assert sum(passes() for _ in range(runs)) <= RISK * runs


def test_thousands_of_launches_take_little_memory_and_give_the_listed_ratios():
    chance = random.Random(1)
    before, after = ([by * NOISES["skewed"](chance) for _ in range(3000)] for by in (1, 1.2))
    ratios = sorted(new / old for new in after[:90] for old in before[:70])
    rank, few = outer_rank(70, 90, RISK), unpaired_ratio(before[:70], after[:90], RISK)
    assert few.interval == pytest.approx((ratios[rank - 1], ratios[-rank]), rel=1e-9)
    tracemalloc.start()
    many = unpaired_ratio(before, after, RISK)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1e6 and many.interval[0] < 1.2 < many.interval[1]


@pytest.mark.parametrize("noise", ["skewed", "clusters 80%"])
def test_six_launches_decide_any_number_of_cases_with_few_false_alarms(noise):
    draw, chance, cases, runs = NOISES[noise], random.Random(1), 100, 200

    def verdict(factor=1):
        before, after = ([by * draw(chance) for _ in range(6)] for by in (1, factor))
        return verdict_of(before, after, cases, 0.1)

    assert sum("slower" in [verdict() for _ in range(cases)] for _ in range(runs)) <= 0.05 * runs
    assert sum(verdict(3) == "slower" for _ in range(runs)) >= 0.9 * runs


@pytest.mark.parametrize(("spread", "alike"), [(0.1, 0), (1, 3)])
def test_runs_as_long_as_quick_catch_one_and_a_half_times_and_pass_if_quiet(stored, spread, alike):
    quick = partial(stored, 68, 20, spread=spread)
    before = quick()
    assert [check(before, quick(by)).exit_code for by in (1, 1.5)] == [alike, 1]


def test_a_baseline_that_lacks_a_stack_passes_nothing(stored):
    def stack(name):
        return StackInfo(name=name, runtime="mpi", usable=True, samples_due=6)

    stopped = stored(1, spread=0, stacks=[stack("mpich"), stack("openmpi")])
    done = check(stopped, stored(1, spread=0))
    assert (done.exit_code, "openmpi has none of its samples" in done.stderr) == (3, True)


def test_without_the_option_doubt_is_only_a_warning(stored):
    done = compare(stored(60, 5), stored(60, 5))
    assert (done.exit_code, "launches a side" in done.stderr) == (0, True)


def test_a_failed_or_missing_case_does_not_pass(stored):
    assert check(stored(2, 10), stored(2, 10, status="wrong")).exit_code == 1
    done = check(stored(3, 10), stored(2, 10))
    assert (done.exit_code, "no time for 1 case" in done.stderr) == (3, True)


def test_stacks_are_paired_and_their_differences_listed(stored):
    def side(name, version):
        stack = StackInfo(name=name, runtime="mpi", usable=True, version=version)
        return stored(1, stack=name, stacks=[stack])

    before, after = side("old", "4.0"), side("new", "[b]4.2")
    with pytest.raises(Refused, match=r"no case in common.*--pair"):
        compare(before, after)
    assert json.loads(compare(before, after, "--pair", "old=new", "--json").stdout)["setup"] == [
        {"name": "stacks", "a": "old", "b": "new"},
        {"name": "new: version", "a": "4.0", "b": "[b]4.2"},
    ]
    assert "[b]4.2" in compare(before, after, "--pair", "old=new").stdout


def test_the_runs_of_a_folder_are_pooled_and_a_copy_counts_once(stored, tmp_path):
    (tmp_path / "side").mkdir()
    for name in "ab":
        stored(1).rename(tmp_path / "side" / name)
    shutil.copytree(tmp_path / "side" / "a", tmp_path / "side" / "copy")
    (case,) = json.loads(compare(tmp_path / "side", stored(1), "--json").stdout)["cases"]
    assert (case["a"]["launches"], case["b"]["launches"]) == (12, 6)


@pytest.mark.parametrize(("host", "status"), [("a", 3), ("b", 1)])
def test_cores_that_moved_on_one_host_are_not_taken_for_a_regression(tmp_path, host, status):
    near = launches("put", "mpich", [1] * 6, core_latency=7e-8, hosts=["a"])
    far = launches("put", "mpich", [2] * 6, core_latency=25e-8, hosts=[host])
    assert (
        check(write_run(tmp_path / "A", near), write_run(tmp_path / "B", far)).exit_code == status
    )


def placed(folder, near, far, factor=1):
    """A run whose launches on far cores take three times as long."""
    timed = launches("put", "mpich", [factor] * near + [3 * factor] * far, hosts=["a"])
    samples = [s.but(core_latency=5e-8 if s.round < near else 23e-8) for s in timed]
    return write_run(folder, samples)


@pytest.mark.parametrize(
    ("before", "after", "status", "ratio", "left_out"),
    [
        ((17, 3), (8, 12), 0, 1, 15),
        ((3, 17), (12, 8), 0, 1, 15),
        ((8, 12), (17, 3, 1.5), 1, 1.5, 15),
        ((17, 3), (3, 17), 3, 3, 0),
        ((5, 1), (6, 0), 0, 1, 0),
    ],
)
def test_launches_are_compared_with_those_on_like_cores(
    tmp_path, before, after, status, ratio, left_out
):
    runs = placed(tmp_path / "A", *before), placed(tmp_path / "B", *after)
    done = check(*runs)
    assert done.exit_code == status
    assert ("similar latency" in " ".join(done.stdout.split())) == bool(left_out)
    (case,) = json.loads(compare(*runs, "--json").stdout)["cases"]
    assert (case["ratio"], case["left_out"]) == (ratio, left_out)


def test_an_ambiguous_margin_is_refused(stored):
    with pytest.raises(Refused, match="write it like 10%"):
        compare(stored(1), stored(1), "--fail-if-slower", "10")


def test_a_second_set_up_in_the_new_folder_does_not_pass_as_new(stored, tmp_path):
    def on(version, factor):
        stack = StackInfo(name="mpich", runtime="mpi", usable=True, version=version)
        return stored(1, first=factor, spread=0, stacks=[stack])

    (tmp_path / "side").mkdir()
    on("4", 1).rename(tmp_path / "side" / "stale")
    on("5", 3).rename(tmp_path / "side" / "upgraded")
    done = check(on("4", 1), tmp_path / "side")
    assert (done.exit_code, "in a further set-up" in done.stderr) == (3, True)


def test_an_oversubscribed_baseline_passes_nothing(tmp_path):
    before = write_run(tmp_path / "A", launches("put", "sos", [9] * 6, marks=["oversubscribed"]))
    assert check(before, write_run(tmp_path / "B", launches("put", "sos", [1] * 6))).exit_code == 3
