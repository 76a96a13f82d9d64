"""The lessons: broken programs always fail, fixes always pass, and the docs show those files.

They run on one stack of each runtime, and on every stack with PGASBENCH_ALL_STACKS=1.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from corpora import sampled_tests
from pgasbench.lessons import runs, screen
from pgasbench.lessons.catalog import all_lessons, find_lesson
from pgasbench.lessons.programs import Source, compile_all
from pgasbench.lessons.runs import run_schedules
from pgasbench.lessons.transcripts import recorded, recording_path, sources_of
from pgasbench.races.programs import Trial
from pgasbench.results.runtimes import STRICT_RUNTIMES
from pgasbench.stacks.build import read_sources
from runtime_stacks import stack_of, stacks_to_try

ROOT = Path(__file__).parents[2]
LESSONS = all_lessons()
NAMES = ["arrival", "reuse", "ordering", "completion", "lost-update", "deadlock"]
NAMES += ["progress", "hot-spot"]
TIMES = 20
SLEEP_HEADERS = "#include <unistd.h>\n#include <chrono>\n#include <thread>\n"
SLEEPS = "usleep(300000); sleep(1); std::this_thread::sleep_for(std::chrono::seconds(1));"


def pairs():
    """A sample has each lesson on one of the stacks."""
    every = [
        pytest.param(stack, lesson, id=f"{lesson.name}-{name}", marks=skip)
        for lesson in LESSONS
        for name, runtime, stack, skip in stacks_to_try()
        if runtime in lesson.runtimes
    ]
    return sampled_tests(every, lambda lesson: lesson.name)


def hand_in(folder, lesson, runtime, text):
    folder.mkdir()
    (folder / f"{lesson.name}-{runtime}.cpp").write_text(text)


@pytest.mark.launches
@pytest.mark.parametrize(("stack", "lesson"), pairs())
@pytest.mark.per_stack
def test_the_bug_shows_every_time_and_no_fix_ever_fails(lesson, stack):
    compile_all(sources := sources_of(lesson, stack))
    broken, *fixes = sources
    trial = Trial(ranks=lesson.ranks, schedules=TIMES)

    run = run_schedules(broken, trial)
    assert not run.passes, run
    assert min(run.findings, key=lambda finding: finding.depth).kind in lesson.about.shows, run
    assert run_schedules(broken, trial).model_dump() == run.model_dump()

    for source in fixes:
        run = run_schedules(source, trial)
        assert (run.passes, run.evidence, run.trouble) == (TIMES, (), ""), source.name


def test_the_list_and_the_start_give_nothing_away(pgasbench):
    assert [lesson["name"] for lesson in json.loads(pgasbench("lesson", "--json").stdout)] == NAMES
    stack = stack_of("mpi").name
    listed = pgasbench("lesson", "--stack", stack, COLUMNS="300").stdout
    assert set(NAMES) <= set(listed.split())
    assert f"pgasbench lesson arrival --start lab --stack {stack}" in listed
    started = pgasbench("lesson", "ordering", "--start", "lab", "--stack", stack).stdout
    assert f"pgasbench lesson ordering --check lab --stack {stack}" in started
    for about in (lesson.about for lesson in LESSONS):
        assert about.task in listed
        assert not any(text in listed + started for text in (about.title, about.bug, about.fix))


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)
def test_a_lesson_is_complete(lesson):
    assert sorted([*lesson.runtimes, *lesson.about.absent]) == STRICT_RUNTIMES
    for runtime in lesson.runtimes:
        files = {path.stem for path in lesson.path(runtime).parent.glob("*.cpp")}
        assert files == set(lesson.programs(runtime))
        assert lesson.excerpt(runtime)
        assert all(lesson.diff(runtime, lesson.source(runtime, f)) for f in files - {"broken"})
        transcript = recorded(lesson, runtime)
        assert transcript.source_hash == lesson.source_hash(runtime), "run tools/record_lessons.py"
        assert (set(transcript.runs), transcript.surprises) == (files, [])
        assert all(transcript.runs[fix].costs for fix in files - {"broken"})
        assert not re.search(r'[\s"]/\w', recording_path(lesson, runtime).read_text())


def test_the_spellings_stand_side_by_side_where_they_fit():
    def tables(width):
        parts = screen.spellings(find_lesson("arrival"), width)
        return [len(part.columns) for part in parts if not isinstance(part, str)]

    assert (tables(120), tables(60)) == ([3], [1, 1, 1])


def test_broken_code_is_no_part_of_the_measured_binaries():
    for path, text in read_sources(ROOT).items():
        assert "lessons" not in path.parts
        assert b"lessons/" not in text


def test_the_chapters_follow_the_programs(tmp_path):
    def tool(*arguments):
        command = [sys.executable, ROOT / "tools" / "lesson_chapters.py", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    done = tool("--check")
    assert done.returncode == 0, done.stderr
    for name in NAMES:
        text = (ROOT / "docs" / "lessons" / f"{name}.md").read_text()
        (tmp_path / f"{name}.md").write_text(text.replace("```cpp", "```cpp\n//", name == "reuse"))
    assert "Out of date: reuse.md." in tool("--check", "--folder", tmp_path).stderr


@pytest.mark.launches
@pytest.mark.per_stack
def test_a_walk_through(pgasbench):
    stack, lesson = stack_of("mpi"), find_lesson("arrival")
    done = pgasbench("lesson", "arrival", "--stack", stack.name)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"MPI .* OpenSHMEM .* UPC\+\+", done.stdout)
    assert re.search(r"evidence: Rank \d, step \d+: read .* should have been", done.stdout)
    fixes = len(lesson.fixes_in("mpi"))
    assert done.stdout.count("passed 0 of 5") == 1
    assert done.stdout.count("passed 5 of 5") == fixes
    assert done.stdout.count("stalled by one slow rank") == fixes
    assert "RECORDED" not in done.stdout
    assert f"--start lab --stack {stack.name}" in done.stdout


def test_without_a_runtime_the_recordings_are_shown_as_such(pgasbench, tmp_path):
    bare = {"PATH": str(tmp_path), "UPCXX_INSTALL": "", "PGASBENCH_CACHE": str(tmp_path / "cache")}
    done = pgasbench("lesson", "ordering", "--offline", **bare)
    lesson = find_lesson("ordering")
    assert (done.returncode, done.stdout.count("RECORDED")) == (0, len(lesson.runtimes))
    assert "run just now" not in done.stdout
    for runtime in lesson.runtimes:
        broken = recorded(lesson, runtime).runs["broken"]
        assert all(line in done.stdout for line in (*broken.shims, broken.evidence[0]))

    assert pgasbench("lesson", "ordering", "--start", "lab", "--offline", **bare).returncode == 0
    done = pgasbench("lesson", "ordering", "--check", "lab", "--json", "--offline", **bare)
    assert (done.returncode, json.loads(done.stdout)["marks"][0]["status"]) == (1, "not-checked")


def test_start_never_overwrites(pgasbench, tmp_path):
    arguments = ("lesson", "reuse", "--start", "my lab", "--stack", stack_of("mpi").name)
    assert "--check 'my lab'" in pgasbench(*arguments).stdout
    path = tmp_path / "my lab" / "reuse-mpi.cpp"
    assert path.read_text() == find_lesson("reuse").source("mpi")
    path.write_text("my work")
    done = pgasbench(*arguments)
    assert (done.returncode, path.read_text()) == (2, "my work")
    assert "was left as it is" in done.stderr


@pytest.mark.launches
def test_marking_a_class(pgasbench, tmp_path):
    stack_of("mpi")
    lesson = find_lesson("arrival")
    handed_in = {
        "[right] one": lesson.source("mpi", lesson.fixes_in("mpi")[0].file),
        "untouched": lesson.source("mpi"),
        "typo": "int main() { return nought; }",
        "empty": "int main() {}",
    }
    for folder, text in handed_in.items():
        hand_in(tmp_path / folder, lesson, "mpi", text)
    done = pgasbench(
        "lesson", "arrival", "--check", "absent", *handed_in, "--json", "--schedules", 4
    )
    marks = {mark["folder"]: mark for mark in json.loads(done.stdout)["marks"]}
    assert done.returncode == 1
    assert [(folder, mark["status"]) for folder, mark in marks.items()] == [
        ("absent", "missing"),
        ("[right] one", "passed"),
        ("untouched", "failed"),
        ("typo", "does-not-compile"),
        ("empty", "failed"),
    ]
    assert (marks["untouched"]["hint"], marks["[right] one"]["hint"]) == (lesson.about.hint, "")
    assert "typo" not in marks["typo"]["message"] and "nought" in marks["typo"]["message"]

    done = pgasbench("lesson", "arrival", "--check", "[right] one")
    assert (done.returncode, "passed 40 of 40" in done.stdout) == (0, True)


@pytest.mark.launches
@pytest.mark.parametrize("runtime", STRICT_RUNTIMES)
def test_a_sleep_in_place_of_the_barrier_does_not_pass(runtime, pgasbench, tmp_path):
    stack, lesson = stack_of(runtime), find_lesson("arrival")
    head, mark, rest = lesson.source(runtime, "barrier").partition("// lesson: begin")
    rest, replaced = re.subn(
        r"(MPI_Barrier|shmem_barrier_all|upcxx::barrier)\(.*?\);", SLEEPS, rest
    )
    assert replaced
    hand_in(tmp_path / "lab", lesson, runtime, SLEEP_HEADERS + head + mark + rest)
    done = pgasbench("lesson", "arrival", "--check", "lab", "--stack", stack.name, "--schedules", 3)
    assert (done.returncode, "passed 0 of 3" in done.stdout) == (1, True), done.stdout
    assert f"hint: {lesson.about.hint} Sleeps are skipped" in done.stdout


@pytest.mark.launches
@pytest.mark.waits
def test_a_program_that_never_ends_is_stopped(monkeypatch):
    stack = stack_of("mpi")
    source = Source(stack, "hang.cpp", b"#include <unistd.h>\nint main() { pause(); }")
    monkeypatch.setattr(runs, "START_SECONDS", 0)
    run = run_schedules(source, Trial(ranks=2, schedules=1))
    assert (run.passed, run.trouble) == (False, "it hung, and was stopped after 1 s")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("arival", "Did you mean 'arrival'?"),
        ("--start lab", "Name a lesson first"),
        ("arrival --stack mpch", "Did you mean 'mpich'?"),
        ("arrival reuse", "Name one lesson"),
        ("arrival --start a --check a", "not both"),
        ("arrival --csv marks.csv", "--csv is for the marks"),
        ("arival --check lab", "Did you mean 'arrival'?"),
    ],
)
def test_bad_requests(pgasbench, arguments, message):
    done = pgasbench("lesson", *arguments.split())
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("option", ["--start", "--check"])
def test_a_forgotten_folder_is_refused(pgasbench, option):
    done = pgasbench("lesson", "arrival", option, "--stack", "openmpi")
    assert (done.returncode, f"{option} needs a folder" in done.stderr) == (2, True)
