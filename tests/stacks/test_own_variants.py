"""A user's variant files are checked, built, run, and kept with the run."""

import shutil

import pytest

from ideas import DECLARED, FOR_BOTH, MINE, write_ideas
from pgasbench.base.errors import Refused
from pgasbench.batch.jobs import create, plan_jobs
from pgasbench.results.inputs import changed_inputs, content_hash
from pgasbench.results.store import read_run
from pgasbench.results.submission import Submission
from pgasbench.running.loop import Observer
from pgasbench.running.studies import resume_study, run_study
from pgasbench.stacks.config import Site
from pgasbench.stacks.own_variants import lay_over
from pgasbench.study.request import Request, make_plan
from pgasbench.timelines.record import record, traced_launch


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": ""}, "holds no variant"),
        ({"mine.cpp": MINE}, "not at RUNTIME/PATTERN/NAME.cpp"),
        ({"mpi/hallo/mine.cpp": MINE}, "Did you mean 'halo'"),
        ({"mpi/halo/flags.cpp": MINE}, "already has a variant halo/flags"),
        ({"mpi/halo/My $(x).cpp": MINE}, "lower-case letters"),
        ({"mpi/halo/other.cpp": MINE}, "must register its own name"),
        ({"mpi/halo/mine.cpp": MINE.partition("\n")[2]}, "Add a line `// Like: NAME`"),
        ({"mpi/halo/mine.cpp": MINE.replace("flags", "flag", 1)}, "Did you mean 'flags'"),
        ({"mpi/stencil/mine.cpp": FOR_BOTH}, "Move the file to mpi/halo/"),
        ({"mpi/halo/mine.cpp": "// Parameter: skip\n" + MINE}, "NAME=DEFAULT"),
        ({"mpi/halo/mine.cpp": '// Parameter: skip=1");\n' + MINE}, "NAME=DEFAULT"),
        ({"mpi/halo/mine.cpp": "// Parameter: Skip=1\n" + MINE}, "lower-case name"),
        ({"mpi/halo/mine.cpp": "// Parameter: fields=1\n" + MINE}, "fields is in use"),
        ({"mpi/halo/mine.cpp": "// Parameter: depth=1\n" + FOR_BOTH}, "depth is in use"),
        ({"mpi/halo/mine.cpp": "// Parameter: bytes=1\n" + MINE}, "bytes is in use"),
        ({"mpi/halo/mine.cpp": DECLARED * 2 + MINE}, "skip is in use"),
        ({"mpi/halo/mine.cpp": DECLARED + MINE, "shmem/halo/mine.cpp": MINE}, "`// Parameter:`"),
        ({"mpi/halo/mine.cpp": MINE, "mpi/window.hpp": ""}, "would replace a header"),
        (
            {"mpi/halo/mine.cpp": MINE, "shmem/halo/mine.cpp": MINE.replace("flags", "push", 1)},
            "the same `// Like:` line",
        ),
    ],
)
def test_a_faulty_folder_is_refused_before_any_build(tmp_path, planner, files, message):
    with pytest.raises(Refused, match=message):
        lay_over(write(tmp_path, files), planner.patterns)


@pytest.fixture
def start(tmp_path, planner, stacks):
    def start(text):
        mpi = next(name for name, each in stacks.items() if each.stack.runtime == "mpi")
        study = 'variants_from = "own"\n[[cases]]\npattern = "halo"\nvariants = "mine,flags"\n'
        write_ideas(tmp_path / "own")
        write(tmp_path, {"own/mpi/halo/mine.cpp": text, "study.toml": study})
        options = {"set": ["local=8x8x8x8"], "stacks": mpi, "check_only": True}
        plan = make_plan(Request([str(tmp_path / "study.toml")], options), planner, Site())
        return run_study(plan.study, tmp_path / "run", plan.planner, Observer(), Site())

    return start


def test_a_file_that_does_not_compile_gives_the_compiler_s_message(start, tmp_path):
    with pytest.raises(Refused, match=r"mpi/halo/mine.cpp:1:.*absent.hpp"):
        start('#include "absent.hpp"\n' + MINE)
    assert not (tmp_path / "run").exists()


def test_a_variant_runs_and_the_run_s_copy_serves_to_resume_and_repeat(start, planner, tmp_path):
    folder = start(MINE).rename(tmp_path / "moved")
    shutil.rmtree(tmp_path / "own")
    assert (folder / "variants/mpi/halo/mine.cpp").read_text() == MINE
    (folder / "samples.jsonl").write_text("")
    resume_study(folder, planner, Observer(), Site())
    run = read_run(folder)
    assert sorted((s.variant, s.status) for s in run.samples) == [("flags", "ok"), ("mine", "ok")]
    assert run.samples[0].digest == run.samples[1].digest
    assert run.info.study["variants_from"] == "variants"
    assert [p.name for p in run.info.patterns if p.variants[-1].name == "mine"] == ["halo"]
    origins = {v.name: v.origin for pattern in run.info.patterns for v in pattern.variants}
    assert origins["mine"] == "your own"
    again = make_plan(Request([str(folder)]), planner, Site())
    assert {case.variant for case in again.cases} == {"flags", "mine"}

    write(folder, {"variants/mpi/halo/mine.cpp": MINE + "// edited\n"})
    with pytest.raises(Refused, match=r"began: the input file variants/mpi/halo/mine\.cpp"):
        resume_study(folder, planner, Observer(), Site())


def test_a_variant_s_own_parameters_are_swept_and_reach_it(planner, stacks, tmp_path):
    mpi = next(name for name, each in stacks.items() if each.stack.runtime == "mpi")
    write_ideas(own := str(tmp_path / "own"))
    options = {"variants": "lazy,flags", "stacks": mpi, "variants_from": own, "check_only": True}

    def run_with(name, content):
        (tmp_path / f"{name}.bin").write_bytes(content)
        sweeps = ["local=4x4", "skip=0,1", f"absent=none,{tmp_path / name}.bin"]
        plan = make_plan(Request(["stencil"], options | {"set": sweeps}), planner, Site())
        folder = run_study(plan.study, tmp_path / name, plan.planner, Observer(), Site())
        return plan, read_run(folder), content_hash(content)

    plan, run, empty = run_with("empty", b"")
    found = {(s.parameters.get("skip"), s.parameters.get("absent")): s for s in run.samples}
    assert {key: sample.status for key, sample in found.items()} == {
        (None, None): "ok",
        (0, "none"): "ok",
        (1, "none"): "wrong",
        (0, empty): "ok",
        (1, empty): "wrong",
    }
    assert f"--set absent=DIR/inputs/{empty} " in found[1, empty].repeat
    assert found[1, empty].repeat.count("--variants-from DIR/variants") == 1
    assert str(tmp_path) not in (run.folder / "run.json").read_text()
    assert not changed_inputs(run.info.inputs, run.folder) and f"inputs/{empty}" in run.info.inputs
    declared = next(v for v in plan.planner.pattern("halo").variants if v.name == "lazy").parameters
    assert [(each.name, each.kind, each.default, each.tiny) for each in declared] == [
        ("absent", "file", "none", ()),
        ("damping", "real", "0.5", ()),
        ("order", "choice", "near", ("near", "far")),
        ("room", "bytes", "4096", ()),
        ("skip", "count", "0", ()),
    ]
    assert declared[-1].help == 'Neighbours that are "left out"; 100% \\ \N{MICRO SIGN}'

    # The check for races reads the file too.
    _, run, one = run_with("one", b"\xff")
    lazy = [sample for sample in run.samples if sample.variant == "lazy"]
    assert {sample.status for sample in lazy} == {"wrong"}
    assert lazy[0].repeat.startswith("pgasbench verify ")
    assert f"--set=absent=DIR/inputs/{one} " in lazy[0].repeat
    assert run.info.file_names == {one: "one.bin"}


def test_a_variant_is_traced_and_travels_with_a_submission(planner, stacks, tmp_path):
    mpi = next(name for name, each in stacks.items() if each.stack.runtime == "mpi")
    write_ideas(tmp_path / "own")
    options = {
        "variants": "mine",
        "stacks": mpi,
        "variants_from": str(tmp_path / "own"),
        "ranks": 2,
    }
    timeline = record(traced_launch(Request(["halo"], options), planner, Site()))
    assert (timeline.name, timeline.ranks) == ("halo-mine", 2)

    plan = make_plan(Request(["halo"], options), planner, Site())
    jobs = plan_jobs(plan.study, plan.cases, [stacks[mpi].stack])
    create(tmp_path / "sent", Submission(jobs=jobs), plan, None)
    shutil.rmtree(tmp_path / "own")
    moved = (tmp_path / "sent").rename(tmp_path / "moved")
    assert make_plan(Request([str(moved / "nodes-1.toml")]), planner, Site()).cases == plan.cases
