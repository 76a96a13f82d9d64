"""`trend`, and what `compare` draws and tells a CI."""

import json
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from pgasbench import load
from pgasbench.base.errors import Refused
from pgasbench.cli import app
from pgasbench.results.records import StackInfo
from synthetic import launches, write_run


def pgasbench(*words):
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.fixture
def nights(tmp_path):
    """The folders' names are not in the order of time. The last run has a newer, slower MPICH."""
    for name, day, label, version, time in [
        ("c", 1, "old", "4.0", 1),
        ("b", 2, "old", "4.0", 1),
        ("a", 3, "<new> $x$", "4.3", 2),
    ]:
        stack = StackInfo(name="mpich", runtime="mpi", usable=True, version=version)
        samples = launches("put", "mpich", [time] * 8) + launches("get", "mpich", [3] * 8)
        started = f"2030-01-0{day}T00:00:00+00:00"
        write_run(tmp_path / name, samples, started=started, label=label, stacks=[stack])
    return tmp_path


def test_runs_are_followed_in_time_and_the_change_of_set_up_is_marked(nights):
    found = json.loads(pgasbench("trend", nights, "--json").stdout)
    assert [len(point["setup"]) for point in found["runs"]] == [0, 0, 1]
    assert [case["seconds"] for case in found["cases"]] == [[1, 1, 2], [3, 3, 3]]
    page = (nights / "trend/trend.html").read_text(encoding="utf-8")
    for text in (
        "mpich: version: 4.0 \N{RIGHTWARDS ARROW} 4.3",
        "1 slower: rate/put on mpich",
        "3. &lt;new&gt; $x$",
    ):
        assert text in page
    assert (nights / "trend/trend-rate.png").read_bytes().startswith(b"\x89PNG")


def test_by_label_runs_are_pooled_and_stand_as_given(nights):
    done = pgasbench("trend", *(nights / name for name in "abc"), "--by", "label", "--json")
    assert [point["label"] for point in json.loads(done.stdout)["runs"]] == ["<new> $x$", "old"]


def test_runs_with_nothing_in_common_say_so_and_keep_their_failures(tmp_path):
    write_run(tmp_path / "a", launches("put", "sos", [None], status="crashed"))
    write_run(tmp_path / "b", launches("get", "sos", [1] * 6), started="2030")
    pgasbench("trend", tmp_path)
    page = (tmp_path / "trend/trend.html").read_text(encoding="utf-8")
    assert "1 failed: rate/put on sos" in page and "nothing to compare" in page
    assert "no clear change" not in page


def test_cores_that_moved_count_as_a_change_of_set_up(tmp_path):
    for day, latency in enumerate([5e-8, 6e-8, 2e-7]):
        write_run(
            tmp_path / str(day), launches("put", "sos", [1], core_latency=latency), started=str(day)
        )
    found = json.loads(pgasbench("trend", tmp_path, "--json").stdout)["runs"]
    assert [x["setup"] for x in found] == [
        [],
        [],
        [{"name": "core latency", "a": "60 ns", "b": "200 ns"}],
    ]


def test_one_run_is_no_trend(nights):
    error = pgasbench("trend", nights / "a", nights / "a").exception
    assert isinstance(error, Refused) and "two runs or more" in str(error)


def test_compare_draws_and_writes_junit(tmp_path):
    def cases(*times):
        names = ("put", "get", "two-sided", "direct")
        return [
            s
            for name, x in zip(names, times, strict=False)
            for s in launches(name, "mpich", [x] * 8)
        ]

    crash = launches("two-sided", "mpich", [None], status="crashed", reason="\x1b[31m<oops>")
    before = write_run(tmp_path / "a", cases(1, 1, 1, 1))
    after = write_run(tmp_path / "b", cases(1, 2) + crash)
    done = pgasbench("compare", before, after, "--junit", tmp_path / "ci/x.xml")
    assert done.exit_code == 0
    assert (after / "compare.png").read_bytes().startswith(b"\x89PNG")
    (suite,) = ElementTree.parse(tmp_path / "ci/x.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["4", "3", "0"]
    results = {case.get("name").split()[0].rstrip("\N{DAGGER}"): case[0] for case in suite}
    assert {name: element.tag for name, element in results.items()} == {
        "put": "system-out",
        "get": "failure",
        "two-sided": "failure",
        "direct": "failure",
    }
    assert "<oops>" in results["two-sided"].get("message")


@pytest.mark.parametrize(
    ("after", "noted"), [([2] * 4 + [6] * 3, False), ([1] * 3 + [3] * 4, True)]
)
def test_a_ratio_that_is_not_that_of_the_printed_times_says_why(tmp_path, after, noted):
    one = write_run(tmp_path / "a", launches("put", "mpich", [1] * 4 + [3] * 3))
    other = write_run(tmp_path / "b", launches("put", "mpich", after))
    assert (
        "median over all pairs" in " ".join(pgasbench("compare", one, other).stdout.split())
    ) == noted


def test_small_steps_add_up_since_the_first_run(tmp_path):
    for day in range(8):
        write_run(tmp_path / str(day), launches("put", "sos", [1.08**day] * 6), started=str(day))
    last = json.loads(pgasbench("trend", tmp_path, "--json").stdout)["runs"][-1]
    assert [(x["verdict"], round(x["ratio"], 2)) for x in last["since_first"]] == [("slower", 1.71)]
    assert "Since the first run, 1 slower" in (tmp_path / "trend/trend.html").read_text("utf-8")


def test_a_run_that_lost_its_description_is_not_passed_over(nights):
    (nights / "a/run.json").unlink()
    assert "has samples, but no run.json" in str(pgasbench("trend", nights).exception)


def test_a_refused_or_undecided_comparison_is_an_error_in_junit(tmp_path):
    runs = [write_run(tmp_path / name, launches("put", "sos", [1, 2])) for name in "ab"]
    for second, words in (runs[1], "undecided"), (tmp_path / "absent", "no such folder"):
        pgasbench("compare", runs[0], second, "--junit", tmp_path / "x.xml")
        (error,) = ElementTree.parse(tmp_path / "x.xml").iter("error")
        assert words in error.get("message")


def test_an_unfinished_run_says_so_wherever_it_is_shown(tmp_path):
    stacks = [
        StackInfo(name=name, runtime="mpi", usable=True, identity={"binary": "1"}, **more)
        for name, more in {"mpich": {"samples_due": 6}, "openmpi": {"launch_lines": [""]}}.items()
    ]
    stopped = write_run(tmp_path / "a", launches("put", "mpich", [1] * 4), stacks=stacks)
    other = write_run(tmp_path / "b", launches("put", "mpich", [1] * 6))
    lack = "mpich has 4 of its 6 samples; openmpi has none of its samples."
    for words in ["report"], ["report", "--json"], ["compare", other], ["trend", other]:
        told = pgasbench(words[0], stopped, *words[1:]).output
        assert f"Unfinished: {lack} Finish it with: pgasbench resume {stopped}" in told
    for page in "report.html", "trend/trend.html":
        text = (stopped / page).read_text("utf-8")
        assert lack in text and str(tmp_path) not in text
    assert ",ok,unfinished run," in (stopped / "summary.csv").read_text("utf-8")
    with pytest.warns(UserWarning, match=lack):
        load(stopped)
