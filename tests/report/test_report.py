"""summary.csv, report.html and the closing table say what the samples say."""

import csv
import io

import pytest
from markupsafe import escape
from rich.console import Console

from pgasbench.analysis import wording
from pgasbench.base.errors import Refused
from pgasbench.report import method
from pgasbench.report.report import write_report
from pgasbench.report.terminal import print_result
from pgasbench.results.records import StackInfo
from synthetic import launches, noisy_sweep, write_run

AWKWARD = '=1+1, "[/red]" <script> $\\x$ :smile:'


def shown(report):
    console = Console(file=io.StringIO(), width=80)
    print_result(report, console)
    return console.file.getvalue()


def rows(report):
    with (report.folder / "summary.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    marks = ["shared memory only"]
    samples = [
        *launches("two-sided", "mpich", [4e-6] * 6, marks=marks),
        *launches(
            "put", "sos", [1e-6, 2e-6, 2e-6, 2e-6, 2e-6, 3e-6], marks=[*marks, "unoptimised"]
        ),
        *launches("get", AWKWARD, [9e-6] * 5, marks=marks),
        *launches("get", "sos", [None], status="crashed", reason=AWKWARD, log="logs/7.log"),
    ]
    absent = StackInfo(name="upcxx", runtime="upcxx", usable=False, reason="not on PATH")
    return write_report([write_run(tmp_path_factory.mktemp("run"), samples, stacks=[absent])])


def test_summary_has_the_documented_columns_and_values(report):
    lines = (report.folder / "summary.csv").read_text(encoding="utf-8").splitlines()
    assert lines[0] == (
        "pattern,variant,runtime,stack,ranks,nodes,size,status,reason,launches,"
        "seconds,seconds_low,seconds_high,rate,unit,messages,bytes,digest,"
        "floor,times_floor,times_floor_low,times_floor_high,core_latency,vectors,origin,"
        "joules,joules_reason,ppn,watts,transport"
    )
    assert lines[2] == (
        "rate,put,shmem,sos,2,1,8,ok,shared memory only; unoptimised,6,"
        "2e-06,1e-06,3e-06,64000000,messages/s,128,1024,d1,,,,,,,A paper,,,2,,"
    )


def test_summary_leaves_empty_what_is_not_known(report):
    few, crashed = rows(report)[2:]
    assert (few["seconds"], few["seconds_low"], few["seconds_high"]) == ("9e-06", "", "")
    assert (crashed["status"], crashed["seconds"], crashed["rate"]) == ("crashed", "", "")


def test_users_text_stays_text(report):
    few, crashed = rows(report)[2:]
    assert few["stack"] == crashed["reason"] == f"'{AWKWARD}"
    page = (report.folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert page.count("<script>") == 1  # the page's own
    assert f"size=8B: {AWKWARD} (1 of 1 launch failed)" in " ".join(shown(report).split())


def test_page_stands_alone(report):
    page = (report.folder / "report.html").read_text(encoding="utf-8")
    assert page.count('src="') == page.count('src="data:image/png') == len(report.pictures) == 2
    assert str(report.folder) not in page


def test_table_gives_winner_ratio_marks_troubles_and_paths(report):
    text = shown(report)
    assert report.failed
    for expected in [
        "Recommended",
        "put on sos",
        f"2.00{wording.TIMES} faster (1.33{wording.DASH}4.00)",
        "vs two-sided on mpich",
        "(unoptimised)",
        "shared memory only",
        "3 of 4 cases",
        "crashed rate/get on sos",
        str(report.folder / "logs/7.log"),
        "skipped upcxx: not on PATH",
        str(report.folder / "plots"),
    ]:
        assert expected in text


@pytest.mark.parametrize(
    ("samples", "expected", "absent"),
    [
        ([], "No case ran", "Plots"),
        (launches("put", "sos", [None]), "1 ok", "Recommended"),
        (launches("put", "sos", [1] * 6), "no baseline", "as fast as"),
        (launches("put", "sos", [1] * 2), "--launches 6", "95%"),
        (launches("put", "sos", [1] * 6, marks=["oversubscribed"]), "no ranking", "Recommended"),
        (noisy_sweep(["mpich"], [8, 4096], ranks=[2, 4]), "4 ranks, size=4KiB", "no baseline"),
    ],
    ids=["empty", "check only", "no baseline", "few launches", "oversubscribed", "sweep"],
)
def test_table_suits_each_kind_of_run(tmp_path, samples, expected, absent):
    report = write_report([write_run(tmp_path, samples)])
    text = " ".join(shown(report).split())
    assert expected in text
    assert absent not in text
    assert not report.failed


def test_merging_counts_each_run_once_and_spares_their_reports(tmp_path):
    samples = launches("put", "sos", [None] * 3)
    first, copy = write_run(tmp_path / "a", samples), write_run(tmp_path / "b", samples)
    report = write_report([first, copy, write_run(tmp_path / "c", samples, seed=2)])
    assert [row["launches"] for row in rows(report)] == ["6"]
    assert report.folder == first / "merged"


def test_an_unwritable_destination_is_refused(report):
    with pytest.raises(Refused, match=r"Cannot write .*Not a directory. The samples are intact"):
        write_report([report.folder], report.folder / "run.json")


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(1.234e-6, "1.23 µs"), (9.9996e-4, "1 ms"), (0.25, "250 ms"), (12, "12 s")],
)
def test_durations_keep_three_digits(seconds, text):
    assert wording.duration(seconds) == text


def test_among_several_runs_a_warning_names_its_own(tmp_path):
    folders = [
        write_run(tmp_path / name, launches("put", name, [1e-6] * 3)) for name in ("whole", "cut")
    ]
    with (folders[1] / "samples.jsonl").open("a") as file:
        file.write('{"pattern": "ra')
    merged = write_report(folders, tmp_path / "merged")
    warning = "Warning: cut: samples.jsonl, line 4 is cut off"
    assert warning in shown(merged)
    assert warning in (merged.folder / "report.html").read_text(encoding="utf-8")
    assert "Warning: samples.jsonl, line 4" in shown(write_report(folders[1:]))


def test_the_method_paragraph_tells_of_this_run(report):
    text = method.paragraph(report.runs, report.outcomes)
    for words in (
        "2 ranks on 1 node",
        "Invented (4 cores",
        "5 to 6 launches",
        "with size 8B",
        "of sos carry",
    ):
        assert words in text
    assert str(escape(text)) in (report.folder / "report.html").read_text(encoding="utf-8")
