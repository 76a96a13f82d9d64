"""`pgasbench verify prog.c`, as it is typed."""

import json
import sys

import pytest

from pgasbench.base.process import run_program
from runtime_stacks import stack_of

pytestmark = pytest.mark.launches

MAIN = """#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static int me, word, *cell;
static MPI_Win win;
static void* meet(void* unused) { MPI_Barrier(MPI_COMM_WORLD); return unused; }
int main(int argc, char** argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  BODY
  MPI_Finalize();
}
"""
WINDOW = "MPI_Win_create(cell = cell ?: malloc(16), 16, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);"
PROBE = "MPI_Iprobe(0, 0, MPI_COMM_WORLD, &word, MPI_STATUS_IGNORE)"
RECEIVE = "MPI_Request r; MPI_Irecv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &r);"
# Rank 0 lags in the first schedule, and so finds its flag raised at its first look.
POLL = """cell = calloc(4, 4); WINDOW MPI_Win_lock_all(0, win); word = 1;
  if (me == 1) MPI_Put(&word, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
  if (me == 0) do MPI_Win_sync(win); while (*cell != 1);
  MPI_Win_unlock_all(win); MPI_Win_free(&win);""".replace("WINDOW", WINDOW)
UNSYNCHRONIZED = """MPI_Win_allocate(16, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &win);
  *cell = 1; meet(0); MPI_Win_lock_all(0, win); MPI_Get(&word, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
  MPI_Win_unlock_all(win); MPI_Win_free(&win); if (word != 1) return 3;"""


@pytest.fixture
def verify(pgasbench, tmp_path):
    stack_of("mpi")

    def run(body, *words):
        (tmp_path / "my prog.c").write_text(MAIN.replace("BODY", body))
        return pgasbench("verify", "my prog.c", "--ranks", 2, "--schedules", 2, *words)

    return run


@pytest.mark.per_stack
def test_arguments_files_headers_and_flags_reach_the_program(verify, tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "twice.h").write_text("int twice(int);")
    (tmp_path / "twice.cpp").write_text('extern "C" int twice(int n) { return FACTOR * n; }')
    (tmp_path / "in put").write_text("21")
    body = """\n#include "twice.h"
      fscanf(fopen(argv[1], "r"), "%d", &word);
      if (me == 0) printf("%d %s %s|%s\\n", twice(word), argv[2], argv[3], argv[4]);"""
    flags = "--flags", "-Iinclude -DFACTOR=2"
    done = verify(body, "twice.cpp", *flags, "--json", "--", "in put", ":", "", "-n $x.c")
    (case,) = json.loads(done.stdout)["cases"]
    assert (done.returncode, case["status"], case["output"]) == (0, "ok", ["42 : |-n $x.c"])
    assert {path.name for path in tmp_path.iterdir()} == {
        "include",
        "twice.cpp",
        "in put",
        "my prog.c",
    }


@pytest.mark.per_stack
def test_piped_input_reaches_every_schedule(tmp_path):
    stack_of("mpi")
    body = 'if (me == 0 && scanf("%d", &word) == 1) printf("%d", word); else if (!me) return 1;'
    (tmp_path / "reads.c").write_text(MAIN.replace("BODY", body))
    command = [sys.executable, "-m", "pgasbench", "verify", "reads.c", "--schedules", "2"]
    done = run_program(command, folder=tmp_path, given="5\n", seconds=600)
    assert (done.returncode, "output: 5" in done.stdout) == (0, True), done


def test_a_finding_has_its_lines_ranks_and_picture(verify, tmp_path):
    done = verify(UNSYNCHRONIZED, "--json", "--timeline", "drawn")
    finding = json.loads(done.stdout)["cases"][0]["findings"][0]
    assert done.returncode == 1
    assert (finding["kind"], finding["lines"], finding["ranks"]) == (
        "stale",
        ["my prog.c:14"],
        [0, 1],
    )
    assert "MPI_Get at my prog.c:14" in next((tmp_path / "drawn").glob("*.svg")).read_text()
    assert verify(UNSYNCHRONIZED, "--json").stdout == done.stdout

    passed = verify(UNSYNCHRONIZED, "--coherent")
    assert (passed.returncode, "MUST" in passed.stdout) == (0, True)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("MPI_Cancel(0);", 2, "does not model MPI_Cancel at my prog.c:13"),
        ('puts("usage: N"); MPI_Abort(MPI_COMM_WORLD, 1);', 2, "fails under every schedule"),
        ("pthread_t t; pthread_create(&t, 0, meet, 0); pthread_join(t, 0);", 2, "second thread"),
        (f"{WINDOW} {WINDOW}", 2, "does not model windows that overlap"),
        (f"{WINDOW} free(cell);", 1, "free at my prog.c:13 on memory that other ranks"),
        (f"double t = MPI_Wtime(); while (MPI_Wtime() < t + 20) {PROBE};", 0, "no finding"),
        (f"while (rand() % 40000) {PROBE};", 0, "no finding"),
        (f"while (!word) {PROBE};", 1, "polls in MPI_Iprobe at my prog.c:13"),
        (
            "double t = MPI_Wtime(); sleep(100); if (MPI_Wtime() < t + 100) abort();",
            0,
            "no finding",
        ),
        ('if (me == 0 && !fopen("result", "wx")) return 1;', 2, "leave a file behind"),
        (f'{RECEIVE} printf("%d %g %.2s", 1, 2.0, (char*)&word);', 1, "reads the destination"),
        (RECEIVE, 1, "never waited for the request of its MPI_Irecv at my prog.c:13"),
        (POLL, 0, "no finding"),
        (f"{POLL} MPI_Cancel(0);", 2, "does not model MPI_Cancel"),
        ("nought;", 2, "does not compile"),
        ("void lost(void); lost();", 2, "nothing defines lost"),
        ("if (me == 1) return 0;", 1, "Rank 1 ended without finalizing"),
        ("if (me == 1) *cell = 0;", 1, "Segmentation fault at my prog.c:13"),
    ],
)
def test_how_a_program_can_end(verify, body, status, words):
    done = verify(body)
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True), done


@pytest.mark.waits
def test_a_program_that_computes_for_ever_is_not_accused(verify):
    done = verify("for (long i = 0;; ++i) continue;", "--timeout", 2)
    assert (done.returncode, "raise --timeout" in done.stdout) == (2, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("lost.c", "Cannot read lost.c"),
        ("plain.c", "makes no call of MPI"),
        ("plain.c 8", "arguments follow --"),
        ("plain.f90", "Name a .c or .cpp file"),
        ("plain.c --variant put", "are for patterns"),
        ("rate --flags -O2", "are for a program"),
    ],
)
def test_bad_requests(pgasbench, tmp_path, words, message):
    for name in ("plain.c", "plain.f90"):
        (tmp_path / name).write_text("// No MPI_Init here.\nint main() {}")
    done = pgasbench("verify", *words.split())
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_endless_output_is_stopped_at_its_limit(verify):
    done = verify('for (;;) printf("%4000d\\n", me);')
    assert (done.returncode, "printed more than 16 MiB" in done.stdout) == (2, True), done.stdout
