"""`pgasbench verify`, and what `run` does with a user's variant that fails it."""

import json
import re
import shlex

import pytest

from ideas import FLUSH, PUT, write_ideas
from pgasbench.base.errors import Refused
from pgasbench.races.hints import hint_for
from pgasbench.races.variants import tiny_cases
from pgasbench.results.store import read_run
from pgasbench.study.study import Group


def line_of(code):
    return PUT[: PUT.index(code)].count("\n") + 1


@pytest.fixture
def ideas(tmp_path, stacks):
    """The options for copies of rate/put, with other code in place of the flush."""
    write_ideas(tmp_path / "my ideas")
    mpi = next(name for name, usable in stacks.items() if usable.stack.runtime == "mpi")
    return "rate", "--variants-from", "my ideas", "--stack", mpi


def test_a_dropped_flush_is_found_explained_and_never_timed(pgasbench, ideas, tmp_path):
    variants = "--variant", "put,hasty,odd"
    done = pgasbench("verify", *ideas, *variants, "--json")
    cases = {case["variant"]: case for case in json.loads(done.stdout)["cases"]}
    assert done.returncode == 1
    assert {name: (case["ranks"], case["status"]) for name, case in cases.items()} == {
        "put": (4, "ok"),
        "hasty": (4, "wrong"),
        "odd": (4, "refused"),
    }
    line = line_of("MPI_Put")
    assert f"'s MPI_Put at mpi/rate/hasty.cpp:{line}, 24 bytes" in cases["hasty"]["reason"]
    (finding,) = cases["hasty"]["findings"]
    assert (finding["kind"], finding["lines"]) == ("mismatch", [f"mpi/rate/hasty.cpp:{line}"])
    assert finding["hint"] == hint_for("mismatch", "in-flight", "mpi")
    assert "does not model MPI_Improbe at mpi/rate/odd.cpp" in cases["odd"]["reason"]

    repeat = shlex.split(cases["hasty"]["reason"].partition("To repeat: ")[2])
    again = pgasbench(*repeat[1:], "--json")
    assert json.loads(again.stdout)["cases"] == [cases["hasty"]]
    assert pgasbench("verify", *ideas, "--variant", "odd").returncode == 2
    shown = pgasbench("verify", *ideas, "--variant", "hasty", "--timeline", "drawn").stdout
    assert "  mismatch\n" in shown and f"Hint: {finding['hint']}" in shown
    (picture,) = (tmp_path / "drawn").glob("rate-hasty-*.svg")
    assert "still in flight" in picture.read_text()
    [crash] = json.loads(pgasbench("verify", *ideas, "--variant", "wild", "--json").stdout)["cases"]
    assert (crash["status"], crash["findings"][0]["kind"]) == ("crashed", "crash")
    assert crash["findings"][0]["lines"] == [f"mpi/rate/wild.cpp:{line_of(FLUSH)}"]

    runs = [pgasbench("run", *ideas, *variants, "--launches", 2, "--out", out) for out in "ab"]
    assert [done.returncode for done in runs] == [1, 1]
    assert "rate/odd is not verified" in runs[1].stderr
    assert runs[1].stderr.count("failed `verify --ranks 4`") == 1
    assert "Verifying" not in runs[1].stderr
    samples = {sample.variant: sample for sample in read_run(tmp_path / "b").samples}
    assert {name: (s.status, bool(s.batches)) for name, s in samples.items()} == {
        "put": ("ok", True),
        "hasty": ("wrong", False),
        "odd": ("ok", True),
    }
    assert samples["hasty"].reason.endswith(finding["hint"])
    assert re.match(r"pgasbench verify rate .* b/variants$", samples["hasty"].repeat)


def test_a_given_size_replaces_the_tiny_one(planner):
    group = Group(pattern="halo", variants=["flags"], set={"lattice": "4x4x4x12", "work": "0"})
    (case,) = tiny_cases(planner, [group], [3], given=["lattice"])
    assert [case.parameters[name] for name in ("lattice", "fields", "work")] == ["4x4x4x12", 1, 1]
    with pytest.raises(Refused, match="--ranks 3"):
        tiny_cases(planner, [Group(pattern="rate", variants=["put"])], [3])


def test_no_timed_binary_contains_the_layer(usable):
    assert b"pgasbench-strict" not in usable.binary.read_bytes()
