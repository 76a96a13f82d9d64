"""The report's sentences and charts claim what the samples show, and no more."""

import pytest

from pgasbench.analysis import selection
from pgasbench.analysis.leaders import AxisRemark, AxisState, Flip
from pgasbench.analysis.outcomes import gather
from pgasbench.analysis.ranking import compare
from pgasbench.analysis.troubles import troubles
from pgasbench.analysis.wording import DASH, TIMES
from pgasbench.report import charts
from pgasbench.report.advice import advice_for
from pgasbench.report.excerpt import log_excerpt
from pgasbench.results.records import StackInfo
from pgasbench.results.store import read_run
from synthetic import answers, contests, launches, run, write_run


def sweep(variant, stack, seconds, count=6, **changes):
    """A case for each size that has a time, which may be a list with one for each launch."""
    return [
        sample
        for size, time in zip((8, 512, 4096), seconds, strict=False)
        if time
        for sample in launches(
            variant,
            stack,
            time if isinstance(time, list) else [time] * count,
            parameters={"size": size},
            **changes,
        )
    ]


def said(samples):
    (pattern,) = answers(run(samples)).patterns
    return " ".join(map(str, advice_for(pattern).leads))


def test_a_flip():
    samples = sweep("put", "sos", [1, 2, 8]) + sweep("two-sided", "mpich", [4, 4, 4])
    (pattern,) = answers(run(samples)).patterns
    (flip,) = pattern.leads
    assert [(lead.leader.variant, len(lead.contests)) for lead in flip.leads] == [
        ("put", 2),
        ("two-sided", 1),
    ]
    assert said(samples) == (
        "The ranking flips between size=512B and size=4KiB: "
        "put on sos leads up to size=512B, two-sided on mpich from size=4KiB."
    )


def test_a_leader_that_stays_is_told_from_its_margin():
    text = said(sweep("put", "sos", [1, 4, 17.8]) + sweep("two-sided", "mpich", [17.8] * 3))
    assert text == (
        "The leader does not clearly change with size. The margin of put on sos over two-sided MPI "
        f"goes from 17.8{TIMES} (17.8{DASH}17.8) at size=8B "
        f"to 1.00{TIMES} (1.00{DASH}1.00) at size=4KiB."
    )


@pytest.mark.parametrize(
    ("put", "count", "state", "words"),
    [
        ([1, 2, [3, 5, 5, 5, 5, 5]], 6, AxisState.SAME_LEADER, "does not clearly change with size"),
        ([1, 2, 8], 3, AxisState.TOO_FEW_LAUNCHES, "use --launches 6"),
        ([1, 2, None], 6, AxisState.LEADERS_NOT_ALL_TIMED, "not all timed at each value"),
    ],
    ids=["noise", "few launches", "the leader is missing"],
)
def test_what_is_no_flip(put, count, state, words):
    rivals = sweep("two-sided", "mpich", [4] * 3, count) + sweep("get", "sos", [9] * 3, count)
    samples = sweep("put", "sos", put, count) + rivals
    (pattern,) = answers(run(samples)).patterns
    assert AxisRemark("size", state) in pattern.leads
    assert not any(isinstance(finding, Flip) for finding in pattern.leads)
    assert words in said(samples)


@pytest.mark.parametrize("marked", ["samples", "stack"])
def test_merged_simulations_share_nothing_with_measurements(marked):
    measured = run(sweep("put", "mpich", [2] * 3) + sweep("two-sided", "mpich", [4] * 3))
    if marked == "samples":
        simulation = run(sweep("put", "mpich", [1] * 3, marks=["simulated"]))
    else:
        stack = StackInfo(name="mpich", runtime="mpi", usable=True, marks=["simulated"])
        simulation = run(sweep("put", "mpich", [1] * 3), stacks=[stack])
    found = compare(gather([measured, simulation]))
    assert [[s.outcome.seconds.value for s in one.ranking] for one in found] == (
        [[2, 4]] * 3 + [[1]] * 3
    )
    assert [one.recommended.baseline is None for one in found] == [False] * 3 + [True] * 3
    curves = [{s.outcome.simulated for s in one.standings} for one in selection.sweeps(found)]
    assert curves == [{False}, {True}]
    assert [advice_for(p).title for p in answers(measured, simulation).patterns] == [
        "rate",
        "rate, simulated",
    ]


@pytest.mark.parametrize(
    ("items", "marks", "kind", "expected"),
    [
        (128, [], "strong", "40%"),
        (256, [], "weak", "80%"),
        (256, ["oversubscribed"], "weak", "oversubscribed"),
    ],
)
def test_efficiency(items, marks, kind, expected):
    more = launches("put", "sos", [5], ranks=4, items=items, marks=marks)
    (found,) = charts.efficiency_maps(contests(launches("put", "sos", [4]) + more))
    assert found.title == f"rate, {kind} scaling"
    assert found.rows["put on sos"][1].text == expected


def test_simulated_ranks_do_not_extend_a_measured_curve():
    samples = launches("put", "sos", [4]) + launches(
        "put", "sos", [5], ranks=4, marks=["simulated"]
    )
    assert not list(charts.efficiency_maps(contests(samples)))


@pytest.mark.parametrize(
    ("times", "expected"),
    [([10, 11, 10, 30, 31, 30], True), ([10, 11, 10, 11, 10, 30], False), (range(10, 30), False)],
)
def test_two_clusters(times, expected):
    assert charts.has_two_clusters(times) == expected


@pytest.mark.parametrize("log", ["../other.txt", "logs/link.log", "logs/absent.log", "logs"])
def test_only_the_runs_own_logs_are_quoted(tmp_path, log):
    (tmp_path / "other.txt").write_text("not of this run")
    folder = write_run(tmp_path / "run", launches("put", "sos", [None], status="crashed", log=log))
    (folder / "logs/link.log").symlink_to(tmp_path / "other.txt")
    runs = [read_run(folder)]
    (trouble,) = troubles(gather(runs))
    assert log_excerpt(trouble) == []
