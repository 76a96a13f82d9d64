"""The papers' figures: their studies at both scales, their verdicts, and their files."""

import csv
import json
import re
from pathlib import Path

import pytest

import synthetic
from pgasbench.base.errors import Refused
from pgasbench.figures import catalog, sheets
from pgasbench.figures.evidence import outside
from pgasbench.figures.files import write_sheet
from pgasbench.figures.studies import find_figures, ladder
from pgasbench.results.records import Layout
from pgasbench.results.store import read_run
from pgasbench.running.loop import Observer
from pgasbench.running.studies import resume_study
from pgasbench.stacks.config import Site
from pgasbench.study.cases import plan_cases
from pgasbench.study.composition import compose

STORED = Path(__file__).parents[2] / "results" / "figures"
FIGURES = catalog.figures()
MEASURED = [name for name, figure in FIGURES.items() if not figure.is_computed]


def planned(planner, target, *assignments, **options):
    return plan_cases(
        compose([target], options, assignments, planner.patterns, find_figures), planner
    )


def stored(name):
    return sheets.measured(FIGURES[name], [read_run(STORED / FIGURES[name].described.study)])


def rates(puts, stack="oshmem", size=32, **changes):
    """Two-sided MPI takes 2 seconds, where the paper measured: 6 pairs on 2 nodes."""
    place = {"ranks": 12, "nodes": 2, "parameters": {"size": size}, "bytes": 128 * size} | changes
    return [
        *synthetic.launches("two-sided", "mpich", [2.0] * len(puts), **place),
        *synthetic.launches("put", stack, puts, **place),
    ]


def verdict(name, *runs):
    return sheets.measured(FIGURES[name], list(map(synthetic.run, runs))).verdicts[0]


@pytest.mark.parametrize(
    ("samples", "word", "reason"),
    [
        (rates([1.0] * 6), "holds", "1 clearly for"),
        (rates([4.0] * 6), "reversed", "1 clearly against"),
        (rates([1.0] * 5 + [3.0]), "no clear difference", "0 clearly for"),
        (rates([1.0] * 6) + rates([4.0] * 6, size=8), "no clear difference", "Of 2 points"),
        (rates([1.0] * 6) + rates([4.0] * 6, size=4096), "holds", "Of 1 point"),
        (rates([1.0] * 6) + rates([4.0] * 6, "mpich")[6:], "holds", "Of 1 point"),
        (rates([4.0] * 6, "mpich"), "reversed", "Of 1 point"),
        (rates([1.0] * 6, ranks=2), "cannot be tested here", "has 2 ranks"),
        (rates([1.0] * 6, nodes=1), "cannot be tested here", "has 1 node"),
        (rates([1.0] * 6, size=4096), "cannot be tested here", "of 4,096 bytes"),
        (rates([1.0] * 6, marks=["oversubscribed"]), "cannot be tested here", "shared CPUs"),
        (rates([1.0] * 5), "cannot be tested here", "6 launches"),
    ],
)
def test_a_claim_is_judged_only_where_it_applies(samples, word, reason):
    found = verdict("shan-4", samples)
    assert found.word == word
    assert reason in found.reason


def test_what_was_seen_stands_beside_a_claim_that_cannot_be_tested():
    seen = verdict("shan-4", rates([0.5] * 6, ranks=2, nodes=1)).seen
    assert seen.startswith("OpenSHMEM put on oshmem, 32B, 1 pair: 4.00")


def test_a_claim_may_compare_the_launches_of_two_jobs():
    many = {"ranks": 48, "items": 4 * 128}
    assert verdict("shan-3", rates([1.0] * 6), rates([2.0] * 6, **many)).word == "holds"
    assert verdict("shan-3", rates([1.0] * 6), rates([8.0] * 6, **many)).word == "reversed"
    other = verdict("shan-3", rates([1.0] * 6, ranks=4), rates([2.0] * 6, **many))
    assert "no time for 6 pairs" in other.reason


def test_a_failed_case_is_named_and_not_drawn():
    wrong = synthetic.launches("put", "sos", [None], status="wrong", reason="slot 3 differs")
    sheet = sheets.measured(FIGURES["shan-4"], [synthetic.run(rates([1.0] * 6) + wrong)])
    assert sheet.failed
    assert "put on sos: wrong (slot 3 differs)." in sheet.caption
    assert {row.outcome.case.stack for row in sheet.rows} == {"mpich", "oshmem"}


def test_the_files_hold_the_points(tmp_path):
    run = synthetic.run(rates([0.5] * 6, stack="=$x^$"))
    pdf, png, data, *_ = write_sheet(sheets.measured(FIGURES["shan-4"], [run]), tmp_path)
    assert pdf.read_bytes().startswith(b"%PDF")
    assert png.read_bytes().startswith(b"\x89PNG")
    rows = csv.DictReader(data.read_text().splitlines())
    assert [(row["series"], row["stack"], row["x"], row["y"]) for row in rows] == [
        ("MPI", "mpich", "32", "2048"),
        ("CAF", "'=$x^$", "32", "8192"),
    ]


@pytest.mark.parametrize("name", MEASURED)
def test_each_figure_has_a_stored_run_at_its_message_sizes_but_not_at_its_scale(name):
    sheet = stored(name)
    assert not sheet.failed
    assert all(row.y.value >= 0 for row in sheet.rows)
    assert {each.word for each in sheet.verdicts} == {"cannot be tested here"}
    assert all(each.seen != "Nothing." for each in sheet.verdicts)
    assert "cannot show" in sheet.unseen
    for each in (each for each in sheet.verdicts if not each.claim.nodes_needed):
        assert re.search(r" on \S+: \d", each.here.reason)  # it gives a measurement


@pytest.mark.parametrize("name", ["tang-3", "tang-6", "tang-table-4", "fiedler-alltoall"])
def test_each_kind_is_drawn(name, tmp_path):
    (picture,) = write_sheet(stored(name), tmp_path, [".png"])
    assert picture.stat().st_size > 10_000


def test_the_model_is_drawn_beside_the_scaling_and_tested_on_other_sizes():
    rows = [row for row in stored("tang-3").rows if row.series == "Two-sided"]
    assert [row.outcome.case.parameters["particles"] for row in rows] == [
        981_225,
        490_612,
        245_306,
        163_537,
    ]
    assert all(row.model > 0 for row in rows)
    assert {row.x for row in stored("tang-table-4").rows} == {1_969_812}


@pytest.mark.parametrize("study", sorted({each.described.study for each in FIGURES.values()}))
def test_the_papers_scale_reaches_every_claim(planner, study):
    figures = [figure for figure in FIGURES.values() if figure.described.study == study]
    cases = planned(planner, figures[0].name, scale="paper")
    for figure in figures:
        for claim in figure.described.claims:
            assert {claim.of, *claim.against} <= {each.name for each in figure.described.series}
            assert any(
                not outside(claim, c.ranks, c.nodes, c.bytes / (c.messages or 1))
                for c in cases
                if claim.where.items() <= c.parameters.items()
            )


def test_the_default_grows_with_the_hosts(planner):
    assert ladder("doubling", 1, 2) == [Layout(1, 1), Layout(2, 1)]
    assert ladder("pairs", 1, 2) == [Layout(2, 1)]
    assert ladder("pairs", 5, 64) == [Layout(2, 2), Layout(12, 2), Layout(48, 2)]
    for name in MEASURED:
        cases = planned(planner, name, hosts="node[1-8]:24")
        paper_ppn = {
            "rate": 24,
            "fft-shared": 24,
            "shift-franklin": 4,
            "shift-strong": 1,
            "shift-weak": 1,
        }
        nodes = 2 if cases[0].pattern == "rate" else 8
        most = nodes, nodes * paper_ppn.get(FIGURES[name].described.study, 16)
        assert max((case.nodes, case.ranks) for case in cases) == most


def test_given_counts_carry_the_parameters_that_follow_them(planner):
    cases = planned(planner, "tang-3", scale="paper", nodes="64,128", variants=["in-place"])
    found = [(c.ranks, c.parameters["particles"], c.parameters["radial"]) for c in cases]
    assert found == [(64, 15_699_600, 2), (128, 7_849_800, 4)]


@pytest.mark.parametrize(
    ("lattice", "ranks"),
    [("64x64x64x144", 1024), ("64x64x64x144", 32768), ("32x32x32x72", 32768), ("6x6x6x2", 432)],
)
def test_the_computed_messages_are_the_kernels(planner, lattice, ranks):
    (case,) = planned(planner, "shan-8", f"lattice={lattice}", ranks=ranks, ppn=1)
    counts = case.step.messages_by_size
    assert (min(counts), max(counts)) == (case.message_bytes.min, case.message_bytes.max)
    assert ranks * sum(counts.values()) == case.messages
    assert ranks * sum(size * count for size, count in counts.items()) == case.bytes


def test_the_smallest_messages_are_the_papers(planner):
    sheet = sheets.computed(FIGURES["shan-8"], planned(planner, "shan-8"))
    assert sheet.verdicts[0].word == "holds"
    assert {row.series: row.x for row in reversed(sheet.rows)} == {
        "1,024 cores": 27_648,
        "32,768 cores": 1_536,
    }


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        (["halo"], {"scale": "paper"}, "--scale is for figures"),
        (["shan-6"], {"scale": "papers"}, "Did you mean 'paper'"),
        (["shan-6", "halo"], {}, "Run them apart"),
        (["preissl-7"], {}, "Did you mean 'preissl-"),
    ],
)
def test_a_wrong_request_is_refused(planner, targets, options, message):
    with pytest.raises(Refused, match=message):
        compose(targets, options, (), planner.patterns, find_figures)


def test_a_run_without_the_figures_cases_is_refused():
    with pytest.raises(Refused, match="no timed case for shan-6"):
        verdict("shan-6", rates([1.0] * 6))


def test_the_list_names_what_is_left_out(pgasbench):
    listed = json.loads(pgasbench("figure", "--list", "--json").stdout)
    assert len(listed["figures"]) == 21
    assert all(claim["cited"] for each in listed["figures"] for claim in each["claims"])
    assert "Table V" in {each["cited"] for each in listed["omitted"] if each["reason"]}


def test_the_drop_in_serves_its_own_bar_and_its_run_is_resumed(
    pgasbench, planner, stacks, tmp_path
):
    name = next(name for name, usable in stacks.items() if usable.stack.runtime == "mpi")
    request = ["fiedler-alltoall", "--stack", name, "--ranks", 2, "--launches", 1]
    done = pgasbench("figure", *request, "--out", "run")
    assert done.returncode == 0, done.stderr
    rows = csv.DictReader((tmp_path / "run/figures/fiedler-alltoall.csv").read_text().splitlines())
    assert [(row["series"], row["stack"]) for row in rows] == [
        ("MPI", name),
        ("CAF", name),
        ("compi_alltoall", f"{name}+dropin"),
    ]
    logs = {"dropin" in path.name: path.read_text() for path in tmp_path.glob("run/logs/*")}
    assert "served" in logs[True]
    assert "served" not in logs[False]

    samples = tmp_path / "run" / "samples.jsonl"
    whole = samples.read_text().splitlines(keepends=True)
    samples.write_text("".join(line for line in whole if "+dropin" not in line))
    resume_study(samples.parent, planner, Observer(), Site())
    *earlier, added = read_run(samples.parent).samples
    assert (len(earlier), added.stack, added.status) == (len(whole) - 1, f"{name}+dropin", "ok")
    assert "served" in (samples.parent / added.log).read_text()
