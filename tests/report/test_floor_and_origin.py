"""Floors, core latencies, daggers and the unranked pattern reach every output."""

import pytest

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import gather
from pgasbench.report import tables
from pgasbench.report.report import write_report
from report.test_report import rows, shown
from synthetic import contests, launches, run, write_run

LATENCY = [
    *launches("two-sided", "mpich", [4e-7] * 6, pattern="latency", parameters={}),
    *launches("put", "mpich", [2e-7] * 6, pattern="latency", parameters={}),
    *launches("put", "sos", [3e-6] * 6, pattern="latency", parameters={}),
]


def with_values(samples, key, values):
    return [s.model_copy(update={key: v}) for s, v in zip(samples, values, strict=True)]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    own = launches("direct", "mpich", [3e-6] * 6, floor=2e-6, core_latency=5e-8, vectors="avx2")
    samples = [*launches("two-sided", "mpich", [9e-6] * 6), *own, *LATENCY]
    return write_report([write_run(tmp_path_factory.mktemp("run"), samples)])


def test_each_launch_is_set_against_its_own_floor():
    samples = with_values(launches("put", "sos", [2, 40, 600]), "floor", [1, 4, 200])
    (outcome,) = gather([run(samples)])
    assert outcome.times_floor.value == 3


def test_summary_has_floor_latency_vectors_and_origin(report):
    paper, own, *_ = rows(report)
    assert (paper["floor"], paper["times_floor"], paper["origin"]) == ("", "", "A paper")
    keys = ("variant", "floor", "times_floor", "core_latency", "vectors", "origin")
    assert [own[key] for key in keys] == ["direct", "2e-06", "1.5", "5e-08", "avx2", "this project"]


def test_only_our_own_variant_has_a_dagger(report):
    for text in shown(report), (report.folder / "report.html").read_text(encoding="utf-8"):
        assert f"direct{wording.DAGGER} on mpich" in text
        assert f"{wording.DAGGER} This project" in text
        assert f"1.50{wording.TIMES}" in text
        assert f"put{wording.DAGGER}" not in text
        assert f"two-sided{wording.DAGGER}" not in text


def test_primitives_have_times_but_no_winner(report):
    (contest,) = contests(LATENCY)
    assert contest.recommended is None
    assert not any(standing.speedup for standing in contest.standings)
    assert tables.time_grid(contest) == [
        ["latency, 2 ranks", "mpich", "sos"],
        ["two-sided", "400 ns", ""],
        ["put", "200 ns", "3 µs"],
    ]
    assert "200 ns" in shown(report)
    assert {"latency", "core-latency"} <= {picture.path.stem for picture in report.pictures}


def test_primitives_alone_are_not_called_oversubscribed(tmp_path):
    text = shown(write_report([write_run(tmp_path, LATENCY)]))
    assert "400 ns" in text
    assert "versubscribed" not in text
