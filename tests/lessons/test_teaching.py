"""A lecturer's work: a class in one CSV, pictures of answers, and lessons of their own."""

import csv
import json
import shutil
from functools import partial
from pathlib import Path

import pytest

from pgasbench.base.errors import Refused
from pgasbench.cli import marking
from pgasbench.lessons import exercises
from pgasbench.lessons.catalog import all_lessons, find_lesson
from pgasbench.lessons.exercises import AnswerMark
from pgasbench.races.programs import Trial
from pgasbench.stacks.config import Site
from runtime_stacks import stack_of

TOKEN = Path(__file__).parents[2] / "examples" / "lessons" / "token"
# As a student of the first release wrote it, with the windows that support/ makes.
RELEASED = """#include "support/mpi.hpp"
int main(int argc, char** argv) {
  lesson::Arrival run(argc, argv);
  const int left = (lesson::me + 2) % 3, right = (lesson::me + 1) % 3;
  const auto [inbox, window] = lesson::window(run.slots());
  for (const long step : run) {
    const long word = run.compute();
    MPI_Put(&word, 1, MPI_LONG, right, step, 1, MPI_LONG, window);
    MPI_Win_flush_all(window), MPI_Barrier(MPI_COMM_WORLD), MPI_Win_sync(window);
    if (step == 1 && left == 0) printf("I have \\033[2J%ld [bold]\\n", inbox[step]);
    run.check(inbox[step], run.value(left, step), "its inbox");
  }
  return run.finish();
}"""


def hand_in(folder, **files):
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / f"{name}-mpi.cpp").write_bytes(text.encode())


@pytest.mark.launches
def test_a_class_on_all_lessons(pgasbench, tmp_path):
    stack_of("mpi")
    deadlock = find_lesson("deadlock")
    from_windows = "\ufeff" + deadlock.source("mpi", "one-leads").replace("\n", "\r\n")
    unmodelled = deadlock.source("mpi").replace("long inbox = 0;", "long inbox; MPI_Cancel(0);")
    sends_first = (
        deadlock.source("mpi", "one-leads").replace("me != 0", "0").replace("me == 0", "1")
    )
    hand_in(tmp_path / "=ann, b", arrival=RELEASED, deadlock=from_windows)
    hand_in(tmp_path / "bo" / "lab", Deadlock=sends_first, reuse_final="")
    hand_in(tmp_path / "cy", deadlock=unmodelled)
    (tmp_path / "names.txt").touch()
    done = pgasbench("lesson", "--check", "=ann, b", "bo", "cy", "names.txt", "--csv", "marks.csv")
    assert done.returncode == 1, done.stderr
    assert "output: I have ?[2J100 [bold]" in done.stdout
    with (tmp_path / "marks.csv").open(newline="") as file:
        rows = {(row["folder"], row["lesson"]): row for row in csv.DictReader(file)}
    assert len(rows) == 3 * len(all_lessons())
    assert {key: row["status"] for key, row in rows.items() if row["status"] != "missing"} == {
        ("'=ann, b", "arrival"): "passed",
        ("'=ann, b", "deadlock"): "passed",
        ("bo", "deadlock"): "failed",
        ("cy", "deadlock"): "not-checked",
    }
    assert "waits in MPI_Send at Deadlock-mpi.cpp:" in rows["bo", "deadlock"]["evidence"]
    assert "It has lab/reuse_final-mpi.cpp" in rows["bo", "reuse"]["message"]
    assert "MPI_Send may wait" in rows["bo", "deadlock"]["hint"]
    assert "does not model MPI_Cancel" in rows["cy", "deadlock"]["message"]


@pytest.mark.launches
def test_the_picture_of_an_answer_has_the_flag_overtake_the_data(pgasbench, tmp_path):
    stack_of("mpi")
    hand_in(tmp_path / "lab", ordering=find_lesson("ordering").source("mpi"))
    pgasbench("lesson", "ordering", "--check", "lab", "--timeline", "drawn", "--schedules", 4)
    trace = tmp_path / "drawn" / "lab-ordering-mpi.json"
    events = json.loads(trace.read_text())["traceEvents"]
    starts, ends = ({e["id"]: e for e in events if e["ph"] == ph} for ph in "sf")
    (misread,) = (e for e in events if e["name"].startswith("read 0"))
    last = {e["name"]: number for number, e in starts.items() if e["ts"] < misread["ts"]}
    put, flag = last["put"], last["flag"]
    assert (
        starts[put]["ts"] < starts[flag]["ts"] < ends[flag]["ts"] < misread["ts"] < ends[put]["ts"]
    )
    picture = trace.with_suffix(".svg").read_text()
    assert "MPI_Put at ordering-mpi.cpp:" in picture
    assert pgasbench("trace", trace, "--out", "again").returncode == 0
    assert (tmp_path / "again" / "lab-ordering-mpi.svg").read_text() == picture


@pytest.mark.launches
def test_a_lesson_from_a_folder(pgasbench, tmp_path):
    stack_of("mpi")
    shutil.copytree(TOKEN, tmp_path / "my course" / "token")
    shutil.copytree(find_lesson("deadlock").folder, tmp_path / "my course" / "circle")
    started = pgasbench("lesson", "my course/token", "--start", "untouched")
    assert "pgasbench lesson 'my course/token' --check untouched" in started.stdout
    fix = (TOKEN / "mpi" / "wait-first.c").read_text()
    lazy = {"unchecked": fix.replace("assert(token", "// ("), "muted": f"#define NDEBUG\n{fix}"}
    for folder, text in {"fixed": fix, **lazy}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "token-mpi.c").write_text(text)
    shutil.copy(tmp_path / "my course/circle/mpi/one-leads.cpp", tmp_path / "fixed/circle-mpi.cpp")
    folders = "untouched", "fixed", *lazy
    done = pgasbench("lesson", "my course", "--check", *folders, "--json", "--schedules", 3)
    marks = [m for m in json.loads(done.stdout)["marks"] if m["status"] != "missing"]
    assert [(m["folder"], m["status"], m["hint"][:8]) for m in marks] == [
        ("untouched", "failed", "When has"),
        ("fixed", "passed", ""),
        ("unchecked", "failed", "Keep the"),
        ("muted", "failed", "Keep the"),
        ("fixed", "passed", ""),
    ]
    walked = pgasbench("lesson", "my course/token", "--schedules", 2)
    assert (walked.returncode, "passed 2 of 2" in walked.stdout) == (0, True), walked.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ranks = 3", "", "lacks the key ranks"),
        ("hint =", "hnit =", "Did you mean 'hint'?"),
        ('["buffer"]', '["bufer"]', "Did you mean 'buffer'?"),
        ('"wait-first"', '"other"', "there is no own/mpi/other.cpp"),
    ],
)
def test_a_mistake_in_a_lessons_file(pgasbench, tmp_path, old, new, message):
    path = shutil.copytree(TOKEN, tmp_path / "own") / "lesson.toml"
    path.write_text(path.read_text().replace(old, new))
    done = pgasbench("lesson", "./own", "--start", "lab")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@pytest.mark.launches
def test_an_answer_is_contained_and_brings_no_stack_file(pgasbench, tmp_path):
    stack_of("mpi")
    before_the_runtime = """struct rlimit data, size;
      getrlimit(RLIMIT_DATA, &data); getrlimit(RLIMIT_FSIZE, &size);
      assert(data.rlim_cur <= 4L << 30 && size.rlim_cur <= 4L << 30); MPI_Init"""
    meddling = """getrlimit(RLIMIT_FSIZE, &size); assert(size.rlim_cur <= 256L << 20);
      fclose(fopen("notes.txt", "w")); return MPI_Finalize"""
    fix = (TOKEN / "mpi" / "wait-first.c").read_text()
    fix = fix.replace("MPI_Init", before_the_runtime).replace("return MPI_Finalize", meddling)
    (tmp_path / "token-mpi.c").write_text(f"#include <stdio.h>\n#include <sys/resource.h>\n{fix}")
    (tmp_path / "notes.txt").write_text("the teacher's")
    (tmp_path / "pgasbench.toml").write_text('[stacks.own]\nruntime = "mpi"\nsetup = "touch ran"')
    done = pgasbench("lesson", TOKEN, "--check", ".", "--schedules", 1)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "notes.txt").read_text() == "the teacher's"
    named = pgasbench("lesson", TOKEN, "--check", ".", "--config", "pgasbench.toml")
    assert (named.returncode, (tmp_path / "ran").exists()) == (2, False)


def test_an_interrupted_marking_keeps_the_earlier_marks(tmp_path, monkeypatch):
    def check(lesson, folders, *rest):
        yield AnswerMark(
            lesson=lesson.name, folder=str(folders[0]), status="missing", message="none"
        )
        raise KeyboardInterrupt

    monkeypatch.setattr(exercises, "check", check)
    monkeypatch.setattr(marking, "choose_stacks", lambda *given: {})
    path, handed_in = tmp_path / "marks.csv", marking.HandedIn(all_lessons(), [tmp_path], None)
    mark = partial(marking.mark_all, handed_in, Site(), Trial(), marking.Outputs(path, None, False))
    path.write_text("name,grade\n")
    with pytest.raises(Refused, match="did not write it"):
        mark()
    path.write_bytes(earlier := "".join([*exercises.csv_lines([]), "earlier\r\n"]).encode())
    with pytest.raises(KeyboardInterrupt):
        mark()
    assert path.read_bytes() == earlier
    assert ",missing," in (tmp_path / "marks.partial.csv").read_text()
    monkeypatch.setattr(exercises, "check", lambda *given: ())
    assert mark() == 0
    assert (tmp_path / "marks.earlier.csv").read_bytes() == earlier != path.read_bytes()
