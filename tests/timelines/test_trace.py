"""`pgasbench trace` and `pgasbench show`."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pgasbench.base.errors import Refused
from pgasbench.base.paths import kernel_tree
from pgasbench.cli import app
from pgasbench.cli.output import results
from pgasbench.launch.choice import choose
from pgasbench.launch.launch import Launch
from pgasbench.launch.watch import carry_out
from pgasbench.results.runtimes import RUNTIMES
from pgasbench.stacks.config import Site
from pgasbench.study.cases import plan_cases
from pgasbench.study.composition import compose
from pgasbench.timelines.effort import count_code, variant_sources
from pgasbench.timelines.events import STEPS
from pgasbench.timelines.files import read_trace, write_trace
from pgasbench.timelines.record import SlowRank, record

STORED = Path(__file__).parents[2] / "results" / "timelines"
NEIGHBOURS = [1, 2, 4]  # of rank 0 on a grid of 2 x 2 x 2
OTHERS = list(range(1, 8))


@pytest.fixture(scope="module")
def mpi(planner):
    found = choose(planner, Site(offline=True), ["openmpi"]).usable
    found = found or choose(planner, Site(), [], ["mpi"]).usable
    assert found, "no MPI stack is usable"
    return found[0]


@pytest.fixture
def halo(planner, mpi):
    def launch(variant, ranks=8):
        options = {"variants": variant, "ranks": ranks, "check_only": True}
        study = compose(["halo"], options, ["local=4x4x4x4"], planner.patterns)
        return Launch(mpi.stack, mpi.binary, plan_cases(study, planner), study)

    return launch


@pytest.fixture
def command(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(results, "width", results.width)
    return lambda *words: CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)


def test_nobody_leaves_a_barrier_before_the_slow_rank_comes(halo):
    timeline = record(halo("barrier"), SlowRank(0, seconds=0.08))
    waits = [span for span in timeline.spans if span.name == "sync" and span.step == STEPS]
    assert [span.rank for span in waits] == [0, *OTHERS]
    assert min(span.end for span in waits) >= timeline.delay.end
    assert timeline.delay.end - timeline.delay.start >= 80e6
    assert timeline.held_up() == OTHERS


@pytest.mark.per_stack
def test_flags_hold_up_only_the_neighbours(halo):
    # Load can make a free rank late, but never a waiting one early. So one clear trace is proof.
    for seconds in (0.2, 2, 30):
        held = record(halo("flags"), SlowRank(0, seconds=seconds)).held_up()
        assert set(held) >= set(NEIGHBOURS)
        if held == NEIGHBOURS:
            break
    assert held == NEIGHBOURS


def test_a_launch_is_not_traced_unasked(halo):
    samples, lines = [], []
    carry_out(halo("flags", 2), samples.append, lines.append)
    assert [sample.status for sample in samples] == ["ok"]
    assert not any("--trace" in line or '"spans"' in line for line in lines)


def test_the_command_writes_a_picture_and_gapless_events(command, mpi, tmp_path):
    (tmp_path / "shift-lock.json").write_text("earlier")
    words = ["--variant", "lock", "--ranks", 2, "--stack", mpi.stack.name, "--slow-rank", 1]
    assert command("trace", "shift", *words, "--slow-step", 2, "--out", ".").exit_code == 0
    assert (tmp_path / "shift-lock.json").read_text() == "earlier"
    assert (tmp_path / "shift-lock-2.png").read_bytes().startswith(b"\x89PNG")
    timeline = read_trace(tmp_path / "shift-lock-2.json")
    assert (timeline.delay.rank, timeline.delay.step) == (1, 2)
    assert min(span.start for span in timeline.spans) == 0
    for rank in (0, 1):
        spans = [span for span in timeline.spans if span.rank == rank]
        assert all(one.end == following.start for one, following in pairwise(spans))
        assert [span.step for span in spans if span.name == "check"] == [1, 2, 3, 4]


@pytest.mark.parametrize(("variant", "held"), [("barrier", OTHERS), ("flags", NEIGHBOURS)])
def test_the_stored_traces_show_what_the_docs_say(command, tmp_path, variant, held):
    stored = STORED / f"timeline-halo-{variant}.json"
    timeline = read_trace(stored)
    assert timeline.held_up() == held
    write_trace(timeline, tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == stored.read_bytes()
    slices = _events(json.loads(stored.read_text()), "X")
    assert all({"name", "ts", "dur", "pid", "tid"} <= event.keys() for event in slices)
    assert "oversubscribed" in command("trace", "again.json").output
    assert (tmp_path / "again.png").exists()
    assert "<svg" in (tmp_path / "again.svg").read_text()


def test_arrows_join_the_neighbours_and_a_trace_without_them_still_opens(tmp_path):
    document = json.loads((STORED / "timeline-halo-flags.json").read_text())
    starts = {event["id"]: event for event in _events(document, "s")}
    ends = {event["id"]: event for event in _events(document, "f")}
    assert all(start["ts"] < ends[number]["ts"] for number, start in starts.items())
    from_first = [ends[number]["tid"] - 1 for number, start in starts.items() if start["tid"] == 1]
    assert sorted(from_first) == sorted(NEIGHBOURS * STEPS)

    del document["otherData"]["senders"]
    (tmp_path / "released.json").write_text(json.dumps(document))
    timeline = read_trace(tmp_path / "released.json")
    assert (timeline.held_up(), timeline.messages()) == (NEIGHBOURS, [])


@pytest.mark.compiles
@pytest.mark.parametrize(
    ("words", "fix"),
    [
        ("trace halo", "--variant: two-sided, barrier"),
        ("trace quick --variant flags", "Unknown pattern"),
        ("trace halo --variant flag", "Did you mean 'flags'"),
        ("trace halo --variant flags --slow-rank 8", "Give 0 to 7"),
        ("trace halo --variant flags --delay 5", "Name it with --slow-rank"),
        ("trace halo --variant flags --set fields=1,2", "Give single values"),
        ("trace absent.json", "Check the path"),
        ("trace cut.json", "no whole trace"),
        ("show halo flag", "Did you mean 'flags'"),
        ("show halo two-sided --runtime upcxx", "only in: mpi"),
    ],
)
def test_bad_input_is_refused_with_its_fix(command, tmp_path, words, fix):
    (tmp_path / "cut.json").write_text((STORED / "timeline-halo-flags.json").read_text()[:999])
    with pytest.raises(Refused, match=fix):
        command(*words.split())


def test_comments_and_blanks_do_not_count():
    source = (
        '// one\n\n#include <a>  // two\n/* three\n four */\nf("/*");\ng(\'"\'); /* "\n*/ h();\n'
    )
    assert count_code(source) == 4


def test_helpers_are_followed_through_their_includes(tmp_path):
    for runtime in RUNTIMES:
        shutil.copytree(kernel_tree() / runtime, tmp_path / runtime)
    (tmp_path / "mpi/halo/mine.cpp").write_text('#include "mpi/a.hpp"\n#include "common/job.hpp"\n')
    (tmp_path / "mpi/a.hpp").write_text('#include "mpi/b.hpp"\nint a;\n')
    (tmp_path / "mpi/b.hpp").write_text('// b\n#include "mpi/a.hpp"\n')
    (found,) = variant_sources(tmp_path, "halo", "mine")
    assert {file.name: file.lines for file in found.helpers} == {"mpi/a.hpp": 2, "mpi/b.hpp": 1}
    assert found.total == 5


@pytest.mark.parametrize(("width", "columns"), [(80, 1), (200, 3)])
def test_show_fits_the_width_and_loses_no_code(command, width, columns):
    lines = command("show", "halo", "flags", "--width", width).output.splitlines()
    assert max(map(len, lines)) <= width
    assert lines[0].count("flags.cpp") == columns
    for index, version in enumerate(variant_sources(kernel_tree(), "halo", "flags")):
        cells = [
            line.split("│")[index % columns] for line in lines if line.count("│") == columns - 1
        ]
        assert any(f"{version.source.name}: {version.source.lines} lines" in cell for cell in cells)
        assert _code(version.source.text.splitlines()) in _code(cells).replace("»", "")


def _events(document, phase):
    return [event for event in document["traceEvents"] if event["ph"] == phase]


def _code(lines):
    return "".join("".join(line.partition("//")[0].split()) for line in lines)
